"""A runtime that comes as a Python package: its identity, and which interpreter has it."""

import re
import shlex
import sys
from dataclasses import dataclass
from functools import cache
from importlib.metadata import Distribution, distributions
from pathlib import Path

from harness.core.device import Device, DeviceFacts, Transport
from harness.core.digest import digest_of
from harness.core.environments import OWN_PYTHON, Version, python_environment
from harness.core.errors import NotApplicableError, UsageError
from harness.devices.connect import connect

_PROBE_SECONDS = 60
_PRINT_VERSION = """
import sys
try:
    from importlib.metadata import version
except ImportError:  # Python 3.7
    from pkg_resources import get_distribution
    version = lambda name: get_distribution(name).version
print(version(sys.argv[1]))
"""


@dataclass(frozen=True)
class Package:
    """One version of one package. The harness installs it on this machine, never on a device."""

    name: str
    version: str
    beside: tuple[str, ...] = ()  # requirements that the package fails to state
    oldest: Version = OWN_PYTHON
    newest: Version = OWN_PYTHON

    @property
    def python(self) -> Path:
        """An interpreter on this machine that has the package."""
        return _install(self)[0]

    @property
    def sha256(self) -> str:
        """The digest of the package's files, as its wheel lists them."""
        files = _install(self)[1].files or ()
        return digest_of(
            {str(f): f.hash.value for f in files if f.hash and f.parts[0] == self.name}
        )

    def python_on(self, device: Device, facts: DeviceFacts) -> str:
        """The interpreter that has the package on a device, or `NotApplicableError`."""
        if device.transport == Transport.LOCAL:
            return str(self.python)
        spec = f"{self.name}@{self.version}"
        if device.python is None:
            cure = (
                "Test its native library instead, with a native:FOLDER build."
                if facts.android
                else 'Install it there, and name the interpreter as "python" in devices.yaml.'
            )
            raise NotApplicableError(f"{spec} needs Python on {device.name}. {cure}")
        with connect(device) as connection:
            probe = shlex.join([*device.launcher, device.python, "-c", _PRINT_VERSION, self.name])
            answer = connection.run(probe, timeout=_PROBE_SECONDS)
        found = answer.text.strip() if answer.status == 0 else None
        if found != self.version:
            has = f"{self.name}@{found}" if found else f"no {self.name}"
            raise NotApplicableError(
                f"{device.python} on {device.name} has {has}, so it cannot run {spec}. "
                f"Install {self.name}=={self.version} there."
            )
        return device.python


def release_of(name: str, text: str) -> str:
    """A version as pip writes it, from the forms in which people do: `v2.13-rc` is `2.13rc0`."""
    match = re.fullmatch(r"v?(\d+(?:\.\d+)+)(?:[-.]?(a|b|rc)(\d*))?", text.strip().lower())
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
    )
    (installed,) = distributions(name=package.name, path=[str(environment.site_packages)])
    return environment.python, installed
