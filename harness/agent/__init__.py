"""The C agent, the worker shells, and the host's side of their protocol."""
