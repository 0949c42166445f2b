"""Files on a device, kept by content: written aside, verified there, then renamed into place."""

import logging
import re
import secrets
from collections.abc import Collection, Mapping
from pathlib import Path
from shlex import join, quote

from harness.core import figures
from harness.core.digest import digest_of, file_digest
from harness.core.errors import LabError
from harness.devices import probing
from harness.devices.health import DISK_FULL
from harness.devices.link import DAMAGED
from harness.devices.shell import Shell, transfer_time

log = logging.getLogger(__name__)


class Shelf:
    """One device's staged bundles. A bundle is a folder that is either whole or absent."""

    def __init__(self, shell: Shell, workdir: str) -> None:
        self._shell = shell
        self._folder = f"{workdir}/staged"
        self._verified: set[str] = set()
        self._in_use: set[str] = set()
        self.pushed_bytes = 0

    def refresh(self, present: Collection[str]) -> None:
        """Between cases: nothing is in use, and another run may have removed what was there."""
        self._verified.intersection_update(present)
        self._in_use.clear()

    def stage(self, files: Mapping[str, Path]) -> str:
        digests = {name: file_digest(path) for name, path in sorted(files.items())}
        bundle = digest_of(digests)[:24]
        folder = f"{self._folder}/{bundle}"
        if bundle not in self._verified:
            size = sum(path.stat().st_size for path in files.values())
            # What is there is read once a connection: a power cut can leave a renamed file short.
            if not self._holds(folder, digests, size):
                self.make_room(size)
                self._push(files, folder, digests, size)
            self._verified.add(bundle)
        self._in_use.add(bundle)
        return folder

    def make_room(self, size: int) -> None:
        """Remove the bundles that were used longest ago, until `size` more bytes fit."""
        device, shelf = self._shell.device, quote(self._folder)
        done = self._shell.must(
            f"""cd {shelf} 2>/dev/null || {{ mkdir -p {shelf} && cd {shelf}; }} || exit
            echo @@df; df -Pk .
            echo @@sizes; set -- $(ls -tr); [ $# = 0 ] || du -sk "$@"; true""",
            "stage files",
        )
        said = probing.sections(done.text)
        listed = re.findall(r"^(\d+)\s+([0-9a-f]{24}\S*)$", said["sizes"], re.MULTILINE)
        sizes = {name: int(kibibytes) * 1024 for kibibytes, name in listed}
        free = probing.free_bytes(said["df"])
        lacking = 0 if free is None else size + device.min_free - free
        excess = max(lacking, sum(sizes.values()) + size - device.max_staged)
        doomed, freed = [], 0
        for name in sorted(sizes, key=lambda name: name in self._verified):
            # A part is what a killed run was pushing.
            if name.endswith(".part") or (freed < excess and name not in self._in_use):
                doomed.append(name)
                freed += sizes[name]
        if doomed:
            self._verified.difference_update(doomed)
            self._shell.must(f"cd {shelf} && rm -rf {join(doomed)}", "remove old files")
        if freed < lacking:
            raise LabError(
                f"{device.name}: its disk is full, with {figures.size(lacking - freed)} more "
                f'needed for {self._folder}. Free some space there, or set "workdir" to a '
                "larger disk.",
                kind=DISK_FULL,
            )

    def _holds(self, folder: str, digests: Mapping[str, str], size: int) -> bool:
        names = join(f"./{name}" for name in digests)
        command = f"cd {quote(folder)} && touch . && sha256sum {names} </dev/null"
        done = self._shell.run(command, timeout=transfer_time(size))
        found = re.findall(r"^\\?([0-9a-f]{64}) ", done.text, re.MULTILINE)
        return done.status == 0 and found[: len(digests)] == list(digests.values())

    def _push(
        self, files: Mapping[str, Path], folder: str, digests: Mapping[str, str], size: int
    ) -> None:
        name = self._shell.device.name
        what = ", ".join(files) if len(files) <= 2 else f"{len(files)} files"
        if size >= 1_000_000:
            log.info("%s: pushing %s (%s)", name, what, figures.size(size))
        aside = f"{folder}.{secrets.token_hex(4)}.part"
        try:
            if not files:
                self._shell.must(f"mkdir -p {quote(aside)}", "stage files")
            for file, path in files.items():
                with path.open("rb") as source:
                    self._shell.send(source, f"{aside}/{file}")
            self.pushed_bytes += size
            if not self._holds(aside, digests, size):
                raise LabError(
                    f"{name}: {what} arrived damaged, or the device has no sha256sum. "
                    "Check the cable and the device's storage.",
                    kind=DAMAGED,
                )
        except LabError:
            self._shell.attempt(f"rm -rf {quote(aside)}")
            raise
        new, old = quote(aside), quote(folder)
        self._shell.must(
            f"[ ! -d {new} ] || {{ chmod -R 755 {new} && rm -rf {old} && mv {new} {old}; }}",
            "stage files",
        )
