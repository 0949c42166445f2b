"""Which cases to run."""
