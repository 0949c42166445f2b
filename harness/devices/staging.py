"""Files on a device, kept by content, and checked there each time that they are asked for."""

import logging
import re
from collections.abc import Mapping
from pathlib import Path
from shlex import join, quote

from harness.core import figures
from harness.core.digest import digest_of, file_digest
from harness.core.errors import LabError
from harness.devices import ownership, probing
from harness.devices.hashing import Hasher
from harness.devices.health import DISK_FULL
from harness.devices.link import DAMAGED
from harness.devices.shell import Shell

log = logging.getLogger(__name__)


class StagingArea:
    """One device's staged bundles. A bundle is a folder of files, named after their content."""

    def __init__(self, shell: Shell, hasher: Hasher, workdir: str) -> None:
        self._shell = shell
        self._hasher = hasher
        self._root = f"{workdir}/staged"
        self._folders: dict[str, str] = {}  # by bundle, where this connection last found it
        self._in_use: set[str] = set()
        self.pushed_bytes = 0

    def release(self) -> None:
        """Say that a case is over, so that its bundles may be removed to make room."""
        self._in_use.clear()

    def stage(self, files: Mapping[str, Path]) -> str:
        digests = {name: file_digest(path) for name, path in sorted(files.items())}
        bundle = digest_of(digests)[:24]
        folder = self._folders.get(bundle)
        if not (folder and digests and self._holds(folder, digests)):
            folder, exists = self._find(bundle)
            while exists and not self._holds(folder, digests):
                self._discard(folder)
                folder, exists = self._find(bundle)
            if not exists:
                self._push(files, folder, digests)
            self._folders[bundle] = folder
        self._in_use.add(folder)
        return folder

    def make_room(self, size: int) -> None:
        """Remove the bundles that were used longest ago, until `size` more bytes fit."""
        device, root = self._shell.device, quote(self._root)
        done = self._shell.must(
            f"""{ownership.FUNCTIONS}
            cd {root} 2>/dev/null || {{ mkdir -p {root} && cd {root}; }} || exit
            echo @@df; df -Pk .
            set --; for name in *; do ours {root}/"$name" && set -- "$@" "$name"; done
            echo @@sizes; [ $# = 0 ] || du -sk $(ls -dtr "$@"); true""",
            "stage files",
        )
        said = probing.sections(done.text)
        listed = re.findall(r"^(\d+)\s+(\S+)$", said["sizes"], re.MULTILINE)
        sizes = {f"{self._root}/{name}": int(kibibytes) * 1024 for kibibytes, name in listed}
        free = probing.free_bytes(said["df"])
        lacking = 0 if free is None else size + device.min_free - free
        excess = max(lacking, sum(sizes.values()) + size - device.max_staged)
        doomed, freed = [], 0
        for folder in sorted(sizes, key=lambda folder: folder in self._folders.values()):
            if freed < excess and folder not in self._in_use:
                doomed.append(folder)
                freed += sizes[folder]
        if doomed:
            self._discard(*doomed)
        if freed < lacking:
            raise LabError(
                f"{device.name}: its disk is full, with {figures.size(lacking - freed)} more "
                f'needed for {self._root}. Free some space there, or set "workdir" to a '
                "larger disk.",
                kind=DISK_FULL,
            )

    def _find(self, bundle: str) -> tuple[str, bool]:
        """The bundle's folder, and whether it exists. A name that a stranger has is passed over."""
        first = f"{self._root}/{bundle}"
        done = self._shell.must(
            f"""{ownership.FUNCTIONS}
            first={quote(first)} suffix= count=1
            while [ -e "$first$suffix" ] || [ -L "$first$suffix" ]; do
              if ours "$first$suffix"; then touch "$first$suffix"; echo @@exists; break; fi
              count=$((count + 1)); suffix=-$count
            done
            echo @@suffix; echo "$suffix"
            """,
            "stage files",
        )
        said = probing.sections(done.text)
        return first + said["suffix"], "exists" in said

    def _holds(self, folder: str, digests: Mapping[str, str]) -> bool:
        wanted = {f"{folder}/{name}": digest for name, digest in digests.items()}
        return self._hasher.digests(wanted, executable=True) == wanted

    def _discard(self, *folders: str) -> None:
        self._shell.must(_discarding(*folders), "remove old files")

    def _push(self, files: Mapping[str, Path], folder: str, digests: Mapping[str, str]) -> None:
        name, size = self._shell.device.name, sum(path.stat().st_size for path in files.values())
        what = ", ".join(files) if len(files) <= 2 else f"{len(files)} files"
        self.make_room(size)
        if size >= 1_000_000:
            log.info("%s: pushing %s (%s)", name, what, figures.size(size))
        self._shell.must(
            f"{ownership.FUNCTIONS}make_ours {quote(folder)} {ownership.listing(files)}",
            "stage files",
        )
        try:
            for file, path in files.items():
                with path.open("rb") as source:
                    self._shell.send(source, f"{folder}/{file}")
            self.pushed_bytes += size
            pushed = join([".", *(f"./{file}" for file in files)])
            self._shell.must(f"cd {quote(folder)} && chmod 755 {pushed}", "stage files")
            if not self._holds(folder, digests):
                raise LabError(
                    f"{name}: {what} arrived damaged, or may not be run in {self._root}. Check "
                    'the cable and the storage, and that "workdir" is not mounted noexec.',
                    kind=DAMAGED,
                )
        except LabError:
            self._shell.attempt(_discarding(folder))
            raise


def _discarding(*folders: str) -> str:
    return f'{ownership.FUNCTIONS}for each in {join(folders)}; do discard "$each" || exit; done'
