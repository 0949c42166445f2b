"""Fetching models, their samples and their goldens."""
