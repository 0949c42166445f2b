"""The version matrix: which combinations of model, converter, runtime and device work."""
