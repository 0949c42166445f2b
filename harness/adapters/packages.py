"""A runtime that comes as a Python package: its identity, and which interpreter has it."""

import re
import sys
from base64 import urlsafe_b64encode
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import Distribution, distributions
from pathlib import Path

from harness.agent.shells import python_worker
from harness.agent.worker import Worker
from harness.core.cache import cached
from harness.core.device import Device, DeviceFacts, Transport
from harness.core.digest import digest_of, file_digest
from harness.core.environments import OWN_PYTHON, Version, python_environment
from harness.core.errors import NotApplicableError, UsageError

OLD_NUMPY = "numpy<2"

# For the device's interpreter, which may be Python 3.7.
_PRECONDITION = """
import sys
name, wanted, old_numpy = sys.argv[1:]
try:
    from importlib.metadata import version
except ImportError:
    def version(name):
        import pkg_resources
        return pkg_resources.get_distribution(name).version
try:
    has = name + "@" + version(name)
except Exception:
    has = "no " + name
if has != name + "@" + wanted:
    sys.exit("%s has %s. Install %s==%s there." % (sys.executable, has, name, wanted))
try:
    from numpy import __version__ as numpy
except ImportError:
    sys.exit("%s has no numpy. Install %s there." % (sys.executable, old_numpy or "it"))
if old_numpy and not numpy.startswith("1."):
    sys.exit("%s has numpy %s, which this release cannot use. Install %s there."
             % (sys.executable, numpy, old_numpy))
"""


@dataclass(frozen=True)
class Package:
    """One version of one package. The harness installs it on this machine, never on a device."""

    name: str
    version: str
    beside: tuple[str, ...] = ()  # requirements that the package fails to state
    oldest: Version = OWN_PYTHON
    newest: Version = OWN_PYTHON
    dependencies: bool = True  # False: only the package and what is `beside` it
    label: str | None = None  # the build's name, where that is not the package's

    @property
    def python(self) -> Path:
        """An interpreter on this machine that has the package."""
        return _install(self)[0]

    @cached_property
    def sha256(self) -> str:
        """The digest of the package's files as they are now, which may not be as they came."""
        files = {
            str(file): Path(str(file.locate()))
            for file in _install(self)[1].files or ()
            if file.hash and file.parts[0] != ".." and not file.parts[0].endswith(".dist-info")
        }
        files = {name: path for name, path in files.items() if path.is_file()}

        def make(folder: Path) -> None:
            # As a wheel's RECORD spells them, which is how stored results know a build.
            digests = {
                name: urlsafe_b64encode(bytes.fromhex(file_digest(path))).decode().rstrip("=")
                for name, path in files.items()
            }
            (folder / "sha256").write_text(digest_of(digests))

        # A wheel has hundreds of megabytes, so they are read again only when a file is touched.
        states = [(it.st_ino, it.st_size, it.st_ctime_ns) for it in map(Path.stat, files.values())]
        return (cached("packages", self.name, (files, states), make) / "sha256").read_text()

    def worker(
        self,
        device: Device,
        facts: DeviceFacts,
        backend: Path,
        *,
        env: Mapping[str, str] | None = None,
    ) -> Worker:
        """A worker that runs `backend` on the interpreter that has the package on a device."""
        if device.transport == Transport.LOCAL:
            return python_worker(backend, str(self.python), env=env)
        if device.python is None:
            cure = (
                "Test its native library instead, with a library:PATH or native:FOLDER build."
                if facts.android
                else 'Install it there, and name the interpreter as "python" in devices.yaml.'
            )
            spec = f"{self.label or self.name}@{self.version}"
            raise NotApplicableError(f"{spec} needs Python on {device.name}. {cure}")
        numpy = OLD_NUMPY if OLD_NUMPY in self.beside else ""
        check = (device.python, "-c", _PRECONDITION, self.name, self.version, numpy)
        return python_worker(backend, device.python, env=env).but(precondition=check)


def release_of(name: str, text: str) -> str:
    """A version as pip writes it, from the forms in which people do: `v2.13-rc` is `2.13rc0`."""
    match = re.fullmatch(r"v?(\d+(?:\.\d+)+|\d{8})(?:[-.]?(a|b|rc)(\d*))?", text.strip().lower())
    if match is None:
        raise UsageError(f'"{text}" is not a version of {name}. Write it like 2.12 or 1.20.1.')
    number, stage, count = match.groups()
    return f"{number}{stage}{count or 0}" if stage else number


@cache
def _install(package: Package) -> tuple[Path, Distribution]:
    for own in distributions(name=package.name):
        if own.version == package.version:
            return Path(sys.executable), own
    environment = python_environment(
        [f"{package.name}=={package.version}", *package.beside],
        oldest=package.oldest,
        newest=package.newest,
        dependencies=package.dependencies,
    )
    (installed,) = distributions(name=package.name, path=[str(environment.site_packages)])
    return environment.python, installed
