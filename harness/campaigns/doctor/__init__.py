"""`harness doctor`: what this machine and a device lack, and how to get it."""
