"""The in-tree runtime: its working tree, its releases and its commits."""
