"""A device-lab test harness for on-device inference."""
