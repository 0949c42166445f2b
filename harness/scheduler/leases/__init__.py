"""Who has a device, who waits for it, and which runs are going on."""
