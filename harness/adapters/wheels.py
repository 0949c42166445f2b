"""An adapter for a runtime or a converter whose makers publish it as a Python package."""

from collections.abc import Mapping
from functools import cached_property
from inspect import getfile
from pathlib import Path

from packaging.version import Version as Release

from harness.adapters.base import Adapter, no_reader
from harness.adapters.packages import Package, release_of
from harness.agent.worker import Worker
from harness.core.build import Build, Capability
from harness.core.device import Device, DeviceFacts
from harness.core.environments import OWN_PYTHON, Version
from harness.core.errors import NotApplicableError, UsageError
from harness.core.model import Format
from harness.formats import Inspection

_OLDEST_PYTHON = (3, 10)

# A runtime may give its reason on standard error, and only a number to the caller.
_TRY_LOADING = """
import os, runpy, sys, tempfile
load = runpy.run_path(sys.argv[1])["load"]
answer, said = os.fdopen(os.dup(1), "w"), tempfile.TemporaryFile("w+", errors="replace")
os.dup2(said.fileno(), 1), os.dup2(said.fileno(), 2)
try:
    load(sys.argv[2], {"threads": 1, "place": "cpu"})
except Exception as error:
    said.seek(0)
    print(*" ".join([*said.readlines()[-2:], str(error)]).split(), file=answer, flush=True)
"""


class WheelAdapter(Adapter):
    """`NAME` is the release that the harness was tested with, and `NAME@VERSION` any other.

    A runtime's worker is the `backend.py` beside its adapter.
    """

    name: str
    distribution: str  # as pip knows it
    known: tuple[str, ...]
    """Releases that `bisect` tries. None before the first works, and the last is the default."""

    pythons: Mapping[str, Version] = {}
    """The newest Python with a wheel, for the releases before each of these, in rising order."""

    capabilities: frozenset[Capability] = frozenset()
    formats: tuple[Format, ...] = ()

    def __init__(self, argument: str | None) -> None:
        version = release_of(self.name, argument) if argument else self.known[-1]
        self.release = Release(version)
        if self.is_before(self.known[0]):
            raise UsageError(
                f"the harness cannot use {self.name}@{argument}. Name {self.known[0]} or a later "
                f"release, such as {self.known[-1]}."
            )
        if not self.release.is_prerelease:  # a device that has 3.6.0 does not call it 3.6
            version += ".0" * (self.known[-1].count(".") - version.count("."))
        newest = next((it for limit, it in self.pythons.items() if self.is_before(limit)), None)
        newest = min(newest or OWN_PYTHON, OWN_PYTHON)
        oldest = OWN_PYTHON if newest == OWN_PYTHON else _OLDEST_PYTHON
        beside, dependencies = self.requirements()
        self.package = Package(
            self.distribution, version, beside, oldest, newest, dependencies, self.name
        )

    def is_before(self, release: str) -> bool:
        return self.release < Release(release)

    def requirements(self) -> tuple[tuple[str, ...], bool]:
        """What to install beside the package, and whether also all that it asks for."""
        return (), True

    @classmethod
    def releases(cls) -> list[str]:
        return [f"{cls.name}@{version}" for version in cls.known]

    @cached_property
    def build(self) -> Build:
        return Build(
            spec=f"{self.name}@{self.package.version}",
            runtime=self.name,
            version=self.package.version,
            sha256=self.package.sha256,
            capabilities=self.capabilities,
        )

    def worker(self, device: Device, facts: DeviceFacts) -> Worker:
        if not self.runs:
            raise NotApplicableError(f"{self.name} only converts")
        return self.package.worker(device, facts, self._backend)

    def lacks(self, path: Path, found: Inspection) -> list[str]:
        """It loads the file, and so names only the first obstacle."""
        if not self.runs or (found.format in self.formats and self.converts):
            return super().lacks(path, found)
        if found.format not in (*self.formats, *self.loads):
            return no_reader(found)
        return self.ask([self.package.python, "-I", "-B", "-c", _TRY_LOADING, self._backend, path])

    @property
    def _backend(self) -> Path:
        return Path(getfile(type(self))).with_name("backend.py")
