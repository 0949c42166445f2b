"""Bounds, ratios and searches that allow for chance."""
