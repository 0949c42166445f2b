"""`python:backend.py`: any runtime that has a Python binding."""

import ast
import re
import sys
from pathlib import Path

from harness.adapters.base import Adapter
from harness.agent.shells import python_worker
from harness.agent.worker import Worker
from harness.core.build import USUAL_PLACES, Build, Capability
from harness.core.device import Device, DeviceFacts, Transport
from harness.core.digest import digest_of, file_digest, tree_files
from harness.core.errors import NotApplicableError, UsageError
from harness.core.files import typed_path


class PythonBackend(Adapter):
    places = USUAL_PLACES

    def __init__(self, argument: str | None) -> None:
        self._backend = typed_path(argument or "").absolute()
        if not self._backend.is_file() or self._backend.suffix != ".py":
            raise UsageError(
                f"python:{argument or ''} names no .py file. Give the path of one "
                "that defines load(path, options), as in python:backend.py."
            )
        self._files = _with_neighbours(self._backend)
        # Only the worker may import it, so this catches just the plain case.
        if not re.search(rb"\bload\b|import \*", self._backend.read_bytes()):
            raise UsageError(f"{self._backend} must define load(path, options).")
        digest = digest_of({name: file_digest(path) for name, path in self._files.items()})
        # The worker withdraws, at its first load, whatever the backend turns out to lack.
        capabilities = {Capability.THREAD_LANES, Capability.CLONE, Capability.THREAD_COUNT}
        if any(b"THREAD_SAFE" in path.read_bytes() for path in self._files.values()):
            capabilities.add(Capability.SHARED_PREDICTOR)
        self._build = Build(
            spec=f"python:{argument}",
            runtime="python",
            version=digest[:12],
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


def _with_neighbours(backend: Path) -> dict[str, Path]:
    """The backend, and the modules and packages beside it that it imports, directly or not."""
    modules, packages = [backend], set()
    for path in modules:
        for name in _imports(path):
            module = backend.with_name(f"{name}.py")
            if (backend.parent / name / "__init__.py").is_file():
                packages.add(backend.parent / name)
            elif module.is_file() and module not in modules:
                modules.append(module)
    files = [*modules, *(path for package in packages for path in tree_files(package))]
    return {path.relative_to(backend.parent).as_posix(): path for path in sorted(files)}


def _imports(path: Path) -> set[str]:
    try:
        tree = ast.parse(path.read_bytes(), path.name)
    except SyntaxError as error:
        raise UsageError(f"{path}:{error.lineno or 1}: not valid Python: {error.msg}.") from None
    names = []
    for node in ast.walk(tree):
        names += [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        names += [node.module] if isinstance(node, ast.ImportFrom) and node.module else []
    return {name.partition(".")[0] for name in names}
