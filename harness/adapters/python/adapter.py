"""`python:backend.py`: any runtime that has a Python binding."""

import ast
import re
import sys
from pathlib import Path

from pydantic import ValidationError

from harness.adapters.base import Adapter
from harness.adapters.manifest import Manifest
from harness.adapters.python.neighbours import parsed, with_neighbours
from harness.agent.shells import python_worker
from harness.agent.worker import Worker
from harness.config.reader import explain
from harness.core.build import HASH_AS_VERSION, USUAL_PLACES, Build, Capability
from harness.core.device import Device, DeviceFacts, Transport
from harness.core.digest import digest_of, file_digest
from harness.core.errors import NotApplicableError, UsageError
from harness.core.files import typed_path
from harness.formats import all_formats, is_converted

_CONSTANTS = ("places", "unoptimised", "without_arena")


class PythonBackend(Adapter):
    def __init__(self, argument: str | None) -> None:
        self._backend = typed_path(argument or "").absolute()
        if not self._backend.is_file() or self._backend.suffix != ".py":
            raise UsageError(
                f"python:{argument or ''} names no .py file. Give the path of one "
                "that defines load(path, options), as in python:backend.py."
            )
        self._files = with_neighbours(self._backend)
        # Only the worker may import it, so this catches just the plain case.
        if not re.search(rb"\bload\b|import \*", self._backend.read_bytes()):
            raise UsageError(f"{self._backend} must define load(path, options).")
        declared = _declared(self._backend)
        own = (row.declared(None) for row in declared.places)
        self.places = tuple(dict.fromkeys((*own, *USUAL_PLACES)))
        self.unoptimised, self.without_arena = declared.unoptimised, declared.without_arena
        self.formats = tuple(each for each in all_formats() if not is_converted(each))
        digest = digest_of({name: file_digest(path) for name, path in self._files.items()})
        # The worker withdraws, at its first load, whatever the backend turns out to lack.
        capabilities = {Capability.THREAD_LANES, Capability.CLONE, Capability.THREAD_COUNT}
        if any(b"THREAD_SAFE" in path.read_bytes() for path in self._files.values()):
            capabilities.add(Capability.SHARED_PREDICTOR)
        self._build = Build(
            spec=f"python:{argument}",
            runtime="python",
            version=digest[:HASH_AS_VERSION],
            sha256=digest,
            capabilities=frozenset(capabilities),
        )

    @property
    def build(self) -> Build:
        return self._build

    def worker(self, device: Device, facts: DeviceFacts) -> Worker:
        if device.transport == Transport.LOCAL:
            # Here the backend runs where it lies, among its own data files.
            worker = python_worker(self._backend, device.python or sys.executable)
            return worker.but(argv=(*worker.argv[:-1], str(self._backend)))
        if facts.android and not device.python:
            raise NotApplicableError(
                f"{device.name} is a phone, which has no Python. If it has one, "
                "name it with `python:` in devices.yaml"
            )
        return python_worker(self._backend, device.python or "python3", files=self._files)


def _constant(backend: Path, name: str) -> object:
    """The plain value that the backend gives a name at its top level, or None."""
    for node in parsed(backend).body:
        match node:
            case ast.Assign(targets=[ast.Name(id=target)]) if target == name:
                try:
                    return ast.literal_eval(node.value)
                except ValueError:
                    return None
    return None


def _declared(backend: Path) -> Manifest:
    """What the backend's constants say, which are named as the keys of a `build.yaml` are."""
    values = {key: _constant(backend, key.upper()) for key in _CONSTANTS}
    try:
        return Manifest.model_validate({key: it for key, it in values.items() if it is not None})
    except ValidationError as failure:
        error = failure.errors()[0]
        raise UsageError(f"{backend}: {str(error['loc'][0]).upper()}: {explain(error)}") from None
