"""`harness serve`: read-only pages over the database."""
