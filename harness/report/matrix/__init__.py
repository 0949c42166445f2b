"""The compatibility report."""
