"""Any C or C++ runtime, behind a worker that its team builds with the kit."""
