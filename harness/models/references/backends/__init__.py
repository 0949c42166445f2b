"""Scripts that run in a reference's own environment, where the harness cannot be imported."""
