"""The project's words as frozen types, its errors, its cache and its C toolchain."""
