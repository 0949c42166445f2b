"""The benchmark: builds and settings interleaved on one device."""
