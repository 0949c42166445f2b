"""Transports, probing and staging."""
