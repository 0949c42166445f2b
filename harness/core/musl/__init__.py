"""The C library of static programs."""
