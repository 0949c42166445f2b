"""A reference that cannot share the harness's process: it runs in an environment of its own."""

import io
import os
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from harness.core.environments import Environment, python_environment
from harness.core.errors import LabError
from harness.core.model import Source
from harness.core.programs import SIGNALS_FROM_OUTSIDE
from harness.models.references.base import (
    Array,
    Cost,
    Feed,
    Infer,
    Reference,
    RejectedError,
    in_brief,
)

_BACKENDS = Path(__file__).with_name("backends")
_PATIENCE = 600  # seconds, for a load or an inference


class IsolatedReference(Reference):
    cost = Cost.INSTALLED

    packages: tuple[str, ...] = ()
    """Pinned pip requirements, the runtime's own first."""

    backend: str
    """A file in `backends/` whose `load(path, companions)` gives a function of the inputs."""

    env: Mapping[str, str] = {}

    def title(self, source: Source) -> str:
        return f"{self.name}@{self.packages[0].partition('==')[2]}" if self.packages else self.name

    def environment(self, source: Source) -> Environment:
        return python_environment(self.packages)

    @contextmanager
    def load(self, source: Source) -> Iterator[Infer]:
        python = self.environment(source).python
        files = dict.fromkeys(filter(None, (source.path, source.params, *source.companions)))
        ours, theirs = Pipe()
        argv = [_BACKENDS / "serve.py", theirs.fileno(), _BACKENDS / self.backend, *files]
        with ours, TemporaryDirectory(prefix="harness-reference-") as scratch:
            with theirs:
                process = subprocess.Popen(
                    [python, "-I", "-B", *map(str, argv)],
                    cwd=scratch,
                    env={**os.environ, **self.env},
                    pass_fds=[theirs.fileno()],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                )
            try:
                server = _Server(self.name, process, ours)
                server.ask(None)
                yield server.infer
            finally:
                process.kill()
                process.wait()


class _Server:
    """Our end of `backends/serve.py`. Arrays travel as `.npy`, which any numpy reads."""

    def __init__(self, name: str, process: subprocess.Popen[bytes], pipe: Connection) -> None:
        self._name, self._process, self._pipe = name, process, pipe

    def infer(self, feed: Feed) -> list[Array]:
        import numpy as np

        files = {name: io.BytesIO() for name in feed}
        for name, file in files.items():
            np.save(file, feed[name])
        reply = self.ask({name: file.getvalue() for name, file in files.items()})
        return [np.load(io.BytesIO(each)) for each in reply]

    def ask(self, request: object) -> Any:
        try:
            self._pipe.send(request)
            if not self._pipe.poll(_PATIENCE):
                self._process.kill()
                raise LabError(f"the reference {self._name} gave no answer in {_PATIENCE} s.")
            reply = self._pipe.recv()
        except (EOFError, OSError):
            status = self._process.wait()
            if -status in SIGNALS_FROM_OUTSIDE:
                raise LabError(
                    f"the reference {self._name} was ended by a signal that the harness did not "
                    "send. Check that this machine has memory to spare, and run again."
                ) from None
            raise RejectedError(f"it ended with status {status}") from None
        if isinstance(reply, str):
            raise RejectedError(in_brief(reply))
        return reply
