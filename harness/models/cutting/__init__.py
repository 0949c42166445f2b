"""Parts of a model as models of their own, in the format of the whole."""
