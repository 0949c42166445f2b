"""One file or folder a runtime: get a build, convert with it, start its worker."""
