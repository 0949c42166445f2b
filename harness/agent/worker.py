"""A worker program, as an adapter hands it to the agent."""

from pathlib import Path

from harness.core.data import Frozen
from harness.core.toolchain import Libc


class Worker(Frozen):
    """Files to put side by side in one folder of the device, and the command to start.

    In `argv` and `env`, `{dir}` stands for that folder. The working directory is the case's own.
    """

    files: dict[str, Path]
    argv: tuple[str, ...]
    env: dict[str, str] = {}
    runs: tuple[str, ...] = ()
    """The words of a command that it starts. Those that name files count among what it loads."""
    precondition: tuple[str, ...] = ()
    """A command that fails, and says why in its last line, if the device cannot run the worker."""
    libc: Libc | None = None
    """What its program is linked to, if the harness linked it."""

    @property
    def program(self) -> Path | None:
        """The file that is started, unless that is one of the device's own."""
        return self.files.get(self.argv[0].removeprefix("{dir}/"))
