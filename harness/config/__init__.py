"""Reading YAML into checked types."""
