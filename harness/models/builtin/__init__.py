"""The two models that need no download, and the scripts that train and export them."""
