# harness stress --suite generated --device NAME --build SPEC; see docs/investigate.md.
description: Small random models, compared with the golden. The first that differs is shrunk.
duration: 30s
shrinking: 2m
graphs:
  most_operators: 8
