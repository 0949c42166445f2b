"""What an export script read, so that its model is made again when any of that changes."""
