"""The lab's programs, fetched from the machine's own apt sources and unpacked into the cache.

Nothing is installed: that would need root, and the packages of adbd and sshd start services.
"""

import getpass
import logging
import platform
import shutil
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from harness.core.cache import cache_dir, cached
from harness.core.errors import LabError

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
_KEYRINGS = [Path(f"/usr/share/keyrings/{of}-archive-keyring.gpg") for of in ("debian", "ubuntu")]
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
    release = platform.freedesktop_os_release()
    codename = release.get("UBUNTU_CODENAME") or release.get("VERSION_CODENAME", "")
    key = (codename, platform.machine(), _NATIVE, _FOREIGN, _EMULATORS)
    return Programs(cached("lab", codename, key, lambda folder: _fetch(folder, codename)))


def _fetch(folder: Path, codename: str) -> None:
    log.info("fetching the emulated lab's programs with apt (once; about 120 MB)")
    native = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    sources = _sources(codename)
    backports = [
        each._replace(suite=f"{codename}-backports") for each in sources if each.suite == codename
    ]
    apt = _PrivateApt(
        folder / "apt/native", codename, native, sources + backports * (codename in _BACKPORTED)
    )
    apt.must("install", "--download-only", "--no-install-recommends", "--yes", *_NATIVE)
    _unpack(sorted(apt.archives.glob("*.deb")), folder / "root")
    # Each is asked for alone. Ubuntu lists these indexes but keeps them on another server, and for
    # one that is missing apt drops all of that source's.
    for architecture in _FOREIGN:
        main = [each for each in sources if (each.suite, each.component) == (codename, "main")]
        apt = _PrivateApt(folder / "apt" / architecture, codename, architecture, main)
        apt.run("download", f"busybox-static:{architecture}")
        _unpack(list(apt.folder.glob(f"*_{architecture}.deb")), folder / architecture)
    programs = Programs(folder)
    for machine in _EMULATORS:
        shutil.copy(programs.root / f"usr/bin/qemu-{machine}-static", programs.emulator(machine))
    for unused in programs.root.glob("usr/bin/qemu-*"):
        unused.unlink()
    shutil.rmtree(folder / "apt")


class _AptSource(NamedTuple):
    uri: str
    suite: str
    component: str


class _PrivateApt:
    """apt with the machine's mirrors, keys and proxy, but its own lists, and nothing installed."""

    def __init__(
        self, folder: Path, codename: str, architecture: str, sources: Sequence[_AptSource]
    ) -> None:
        self.folder = folder
        self.archives = folder / "archives"
        for each in (self.archives / "partial", folder / "lists/partial", folder / "none"):
            each.mkdir(parents=True)
        (folder / "status").touch()
        keyrings = ",".join(str(keyring) for keyring in _KEYRINGS if keyring.exists())
        options = f"arch={architecture}" + (f" signed-by={keyrings}" if keyrings else "")
        lines = (f"deb [{options}] {' '.join(source)}\n" for source in sources)
        (folder / "sources.list").write_text("".join(lines))
        (folder / "preferences").write_text(
            f"Package: adb adbd android-*\nPin: release n={codename}-backports\nPin-Priority: 600\n"
        )
        (folder / "apt.conf").write_text(f"""
            Dir::State "{folder}"; Dir::State::status "{folder}/status"; Dir::Cache "{folder}";
            Dir::State::lists "{folder}/lists"; Dir::Cache::archives "{self.archives}";
            Dir::Cache::pkgcache "pkgcache.bin"; Dir::Cache::srcpkgcache "srcpkgcache.bin";
            Dir::Etc::sourcelist "{folder}/sources.list"; Dir::Etc::sourceparts "{folder}/none";
            Dir::Etc::preferences "{folder}/preferences";
            Dir::Etc::preferencesparts "{folder}/none";
            APT::Architectures {{ "{architecture}"; }};
            APT::Sandbox::User "{getpass.getuser()}"; Debug::NoLocking "true";
            Acquire::Languages "none"; Acquire::Retries "3"; Acquire::GzipIndexes "false";
            #clear APT::Update::Pre-Invoke;
            #clear APT::Update::Post-Invoke;
            #clear APT::Update::Post-Invoke-Success;
        """)
        # A source may fail; what matters is whether the packages come.
        self._update = self.run("update").stdout

    def run(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            ["apt-get", "-q", "-c", self.folder / "apt.conf", *arguments],
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )

    def must(self, *arguments: str) -> None:
        done = self.run(*arguments)
        if done.returncode:
            said = self._update + done.stdout
            errors = [line for line in said.splitlines() if line.startswith(("E:", "W:"))]
            raise LabError(
                "apt cannot fetch the emulated lab's programs. Check the network and "
                "`apt-get update`, then run `harness lab setup`.\n" + "\n".join(errors[:8]),
                log=said,
            )


def _sources(codename: str) -> list[_AptSource]:
    """The machine's sources for its own release."""
    fields = "$(REPO_URI) $(RELEASE) $(COMPONENT)"
    listed = subprocess.run(
        [
            "apt-get",
            "indextargets",
            "--no-release-info",
            "--format",
            fields,
            "Created-By: Packages",
        ],
        capture_output=True,
        text=True,
    ).stdout
    suites = (codename, f"{codename}-updates", f"{codename}-security")
    sources = {_AptSource(*line.split()[:3]) for line in listed.splitlines()}
    return sorted(
        it for it in sources if it.suite in suites and it.component in ("main", "universe")
    )


def _unpack(packages: list[Path], root: Path) -> None:
    for name in ("bin", "sbin", "lib", "lib64"):  # older packages still write beside /usr
        (root / "usr" / name).mkdir(parents=True)
        (root / name).symlink_to(f"usr/{name}")

    def unpack(package: Path) -> None:
        options = "--keep-directory-symlink --no-same-owner --no-same-permissions"
        script = f'dpkg-deb --fsys-tarfile "$0" | tar -x {options} --exclude=./usr/share -C "$1"'
        done = subprocess.run(["sh", "-c", script, package, root], capture_output=True, text=True)
        if done.returncode:
            raise LabError(f"cannot unpack {package.name} into {root}: {done.stderr.strip()}")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(unpack, sorted(packages, key=lambda each: -each.stat().st_size)))
