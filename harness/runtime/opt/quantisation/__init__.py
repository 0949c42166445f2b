"""Integers in place of floats: for storing weights, and for computing convolutions."""
