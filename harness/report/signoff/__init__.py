"""A sign-off's report."""
