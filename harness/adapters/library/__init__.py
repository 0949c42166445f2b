"""A runtime's own shared library, driven by a worker that needs no NDK."""
