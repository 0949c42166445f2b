"""pnnx, which makes ncnn's files."""
