"""A run's life beyond its cases: recording, resuming and pruning."""
