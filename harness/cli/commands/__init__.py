"""One file a command: a function `command`, or a `typer.Typer` named `app`.

Every file here is imported for `harness --help`, so each keeps its heavy imports in its function.
"""
