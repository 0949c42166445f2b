"""The programs that wrap a runtime on the device."""
