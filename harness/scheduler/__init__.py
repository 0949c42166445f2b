"""Leases, queueing, retries, and running one case."""
