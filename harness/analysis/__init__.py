"""Verdicts, statistics and diagnosis, as pure functions."""
