"""Readers of the encodings that several formats share."""
