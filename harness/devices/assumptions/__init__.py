"""What the harness assumes of a device, tried there one by one."""
