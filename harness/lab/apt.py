"""Packages from the machine's own apt sources, unpacked into a folder without root."""

import getpass
import platform
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from harness.core.errors import LabError

_KEYRINGS = [Path(f"/usr/share/keyrings/{of}-archive-keyring.gpg") for of in ("debian", "ubuntu")]


def own_codename() -> str:
    release = platform.freedesktop_os_release()
    return release.get("UBUNTU_CODENAME") or release.get("VERSION_CODENAME", "")


def own_architecture() -> str:
    return subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()


class AptSource(NamedTuple):
    uri: str
    suite: str
    component: str


class PrivateApt:
    """apt with the machine's mirrors, keys and proxy, but its own lists.

    It holds nothing to be installed, unless its file `status` is written.
    """

    def __init__(
        self, folder: Path, codename: str, architecture: str, sources: Sequence[AptSource]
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

    def download(self, *packages: str) -> list[Path]:
        """The files of the packages, and of all that they need."""
        done = self.run("install", "--download-only", "--no-install-recommends", "--yes", *packages)
        if done.returncode:
            said = self._update + done.stdout
            errors = [line for line in said.splitlines() if line.startswith(("E:", "W:"))]
            raise LabError(
                "apt cannot fetch the emulated lab's programs. Check the network and "
                "`apt-get update`, then run `harness lab setup`.\n" + "\n".join(errors[:8]),
                log=said,
            )
        return sorted(self.archives.glob("*.deb"))


def sources_of(codename: str) -> list[AptSource]:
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
    sources = {AptSource(*line.split()[:3]) for line in listed.splitlines()}
    return sorted(
        it for it in sources if it.suite in suites and it.component in ("main", "universe")
    )


def unpack(packages: list[Path], root: Path, *, without: str = "./usr/share") -> None:
    for name in ("bin", "sbin", "lib", "lib64"):  # older packages still write beside /usr
        (root / "usr" / name).mkdir(parents=True)
        (root / name).symlink_to(f"usr/{name}")

    def one(package: Path) -> None:
        options = "--keep-directory-symlink --no-same-owner --no-same-permissions"
        script = f'dpkg-deb --fsys-tarfile "$0" | tar -x {options} --exclude={without} -C "$1"'
        done = subprocess.run(["sh", "-c", script, package, root], capture_output=True, text=True)
        if done.returncode:
            raise LabError(f"cannot unpack {package.name} into {root}: {done.stderr.strip()}")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(one, sorted(packages, key=lambda each: -each.stat().st_size)))
