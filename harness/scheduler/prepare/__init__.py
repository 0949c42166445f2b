"""The host's part of a case, which needs no lease."""
