"""TFLite's benchmark tool."""
