"""The lab's programs, fetched from the machine's own apt sources and unpacked into the cache.

Nothing is installed: that would need root, and the packages of adbd and sshd start services.
"""

import logging
import platform
import shutil
from dataclasses import dataclass
from pathlib import Path

from harness.core.cache import cache_dir, cached
from harness.core.errors import LabError
from harness.lab.apt import PrivateApt, own_architecture, own_codename, sources_of, unpack

log = logging.getLogger(__name__)

_NATIVE = (
    "adb",
    "adbd",
    "bubblewrap",
    "busybox-static",
    "dropbear-bin",
    "mksh",
    "openssh-server",
    "qemu-user-static",
    "toybox",
)
_BACKPORTED = ("bookworm",)  # releases whose adbd is in backports
_FOREIGN = ("arm64", "armhf")  # the boards' own busybox
_EMULATORS = ("aarch64", "arm", "loongarch64")


@dataclass(frozen=True)
class Programs:
    folder: Path

    @property
    def root(self) -> Path:
        """A small system for the host's processor, complete with its libraries."""
        return self.folder / "root"

    @property
    def bwrap(self) -> str:
        # Where AppArmor limits namespaces, it trusts only the installed one.
        return shutil.which("bwrap") or str(self.root / "usr/bin/bwrap")

    def emulator(self, machine: str) -> Path:
        return self.folder / f"qemu-{machine}"

    def busybox(self, architecture: str | None = None) -> Path:
        """May be absent for a foreign architecture: Ubuntu keeps those on another server."""
        return self.folder / (architecture or "root") / "usr/bin/busybox"


def is_fetched() -> bool:
    return any((cache_dir() / "lab").glob("*.done"))


def fetch() -> Programs:
    if not shutil.which("apt-get"):
        raise LabError(
            "the emulated lab takes its programs from apt, so it needs Debian 12, Ubuntu 24.04 "
            "or a later one. Run it in a container of one of those."
        )
    codename = own_codename()
    key = (codename, platform.machine(), _NATIVE, _FOREIGN, _EMULATORS)
    return Programs(cached("lab", codename, key, lambda folder: _fetch(folder, codename)))


def _fetch(folder: Path, codename: str) -> None:
    log.info("fetching the emulated lab's programs with apt (once; about 120 MB)")
    native, sources = own_architecture(), sources_of(codename)
    backports = [
        each._replace(suite=f"{codename}-backports") for each in sources if each.suite == codename
    ]
    apt = PrivateApt(
        folder / "apt/native", codename, native, sources + backports * (codename in _BACKPORTED)
    )
    unpack(apt.download(*_NATIVE), folder / "root")
    # Each is asked for alone. Ubuntu lists these indexes but keeps them on another server, and for
    # one that is missing apt drops all of that source's.
    for architecture in _FOREIGN:
        main = [each for each in sources if (each.suite, each.component) == (codename, "main")]
        apt = PrivateApt(folder / "apt" / architecture, codename, architecture, main)
        apt.run("download", f"busybox-static:{architecture}")
        unpack(list(apt.folder.glob(f"*_{architecture}.deb")), folder / architecture)
    programs = Programs(folder)
    for machine in _EMULATORS:
        shutil.copy(programs.root / f"usr/bin/qemu-{machine}-static", programs.emulator(machine))
    for unused in programs.root.glob("usr/bin/qemu-*"):
        unused.unlink()
    shutil.rmtree(folder / "apt")
