"""Finding the cause of a failure by experiment, and replaying it."""
