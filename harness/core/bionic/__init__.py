"""What stands in for the Android NDK."""
