"""Files on a device, kept by content: written aside, verified there, then renamed into place."""

import logging
import re
import secrets
from collections.abc import Mapping
from pathlib import Path
from shlex import quote

from harness.core.digest import digest_of, file_digest
from harness.core.errors import LabError
from harness.devices.shell import Shell, transfer_time

log = logging.getLogger(__name__)


class Shelf:
    """One device's staged bundles. A bundle is a folder that is either whole or absent."""

    def __init__(self, shell: Shell, workdir: str) -> None:
        self._shell = shell
        self.folder = f"{workdir}/staged"
        self.pushed_bytes = 0
        self._verified: set[str] = set()

    def stage(self, files: Mapping[str, Path]) -> str:
        digests = {name: file_digest(path) for name, path in sorted(files.items())}
        bundle = digest_of(digests)[:24]
        folder = f"{self.folder}/{bundle}"
        if bundle not in self._verified:
            size = sum(path.stat().st_size for path in files.values())
            # What is there is read once a connection: a power cut can leave a renamed file short.
            if not self._holds(folder, digests, size):
                self._push(files, folder, digests, size)
            self._verified.add(bundle)
        return folder

    def _holds(self, folder: str, digests: Mapping[str, str], size: int) -> bool:
        names = " ".join(quote(f"./{name}") for name in digests)
        command = f"cd {quote(folder)} && touch . && sha256sum {names} </dev/null"
        done = self._shell.run(command, timeout=transfer_time(size))
        found = re.findall(r"^\\?([0-9a-f]{64}) ", done.text, re.MULTILINE)
        return done.status == 0 and found[: len(digests)] == list(digests.values())

    def _push(
        self, files: Mapping[str, Path], folder: str, digests: Mapping[str, str], size: int
    ) -> None:
        name = self._shell.device.name
        log.info("%s: pushing %s (%.1f MB)", name, _describe(files), size / 1e6)
        aside = f"{folder}.{secrets.token_hex(4)}.part"
        self._shell.must(f"mkdir -p {quote(aside)}", "stage files")
        try:
            for file, path in files.items():
                with path.open("rb") as source:
                    self._shell.send(source, f"{aside}/{file}")
            self.pushed_bytes += size
            if not self._holds(aside, digests, size):
                raise LabError(
                    f"{name}: {_describe(files)} arrived damaged, or the device has no sha256sum. "
                    "Check the cable and the device's storage."
                )
        except LabError:
            self._shell.attempt(f"rm -rf {quote(aside)}")
            raise
        new, old = quote(aside), quote(folder)
        self._shell.must(
            f"[ ! -d {new} ] || {{ chmod -R 755 {new} && rm -rf {old} && mv {new} {old}; }}",
            "stage files",
        )


def _describe(files: Mapping[str, Path]) -> str:
    return ", ".join(files) if len(files) <= 2 else f"{len(files)} files"
