"""The SHA-256 of files on a device. A file is read again only if it may have changed."""

import hashlib
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from shlex import join, quote

from harness.core.device import Transport
from harness.core.digest import file_digest
from harness.devices.probing import sections
from harness.devices.shell import Shell

_BATCH = 400  # paths, which then fit on any system's command line
_DEADLINE = 900.0  # for a slow board to read a batch
_SETTLED = 2  # seconds; some clocks would give a file that changes sooner the same change time

# It narrows the arguments to the files that are there. No program can set back a change time, %Z.
_LOOK = """
echo @@present
for file; do shift; if [ -f "$file" ] && [ {test} "$file" ]; then
  echo 1; set -- "$@" "$file"; else echo 0
fi; done
[ $# != 0 ] || exit 0
echo @@now; date +%s
echo @@stamps; stat -L -c '%Z %d %i %s %y %z' "$@"
"""
_HASH = 'echo @@sums; sha256sum "$@"'


class Hasher:
    """It remembers for as long as its connection lasts, which is never beyond a reboot."""

    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self._known: dict[str, tuple[str, str]] = {}  # by path: what `stat` said, and the digest

    def digests(self, paths: Iterable[str], *, executable: bool = False) -> dict[str, str | None]:
        """None stands for what is no file, cannot be read, or is not `executable` as asked."""
        found: dict[str, str | None] = dict.fromkeys(paths)
        if self._shell.device.transport == Transport.LOCAL:
            return {path: _local_digest(Path(path), executable) for path in found}
        wanted = list(found)
        for start in range(0, len(wanted), _BATCH):
            found |= self._batch(wanted[start : start + _BATCH], "-x" if executable else "-r")
        return found

    def _batch(self, paths: Sequence[str], test: str) -> dict[str, str | None]:
        found: dict[str, str | None] = {}
        if seen := [path for path in paths if path in self._known]:
            stamps = _stamps(seen, self._ask(seen, _LOOK.format(test=test)))
            for path in seen:
                stamp, digest = self._known[path]
                if stamps.get(path) == stamp:
                    found[path] = digest
        if stale := [path for path in paths if path not in found]:
            found |= self._read(stale, test)
        return found

    def _read(self, paths: Sequence[str], test: str) -> dict[str, str | None]:
        said = self._ask(paths, _LOOK.format(test=test) + _HASH)
        stamps = _stamps(paths, said)
        sums = re.findall(r"^\\?([0-9a-f]{64}) ", said.get("sums", ""), re.MULTILINE)
        if len(sums) != len(stamps):  # Android 7 has no sha256sum
            sums = [self._read_back(path) for path in stamps]
        for (path, stamp), digest in zip(stamps.items(), sums, strict=True):
            if digest and stamp and abs(int(said["now"]) - int(stamp.split()[0])) >= _SETTLED:
                self._known[path] = stamp, digest
        return dict(zip(stamps, sums, strict=True))

    def _ask(self, paths: Sequence[str], script: str) -> dict[str, str]:
        command = f"set -- {join(paths)}\n{script}\ntrue"
        return sections(self._shell.must(command, "hash files", timeout=_DEADLINE).text)

    def _read_back(self, path: str) -> str | None:
        done = self._shell.run(f"cat {quote(path)}", timeout=_DEADLINE)
        return None if done.status else hashlib.sha256(done.stdout).hexdigest()


def _stamps(paths: Sequence[str], said: dict[str, str]) -> dict[str, str]:
    """What `stat` said of each file that is there; nothing, on a device whose `stat` cannot."""
    flags = said["present"].split()
    present = [path for path, flag in zip(paths, flags, strict=True) if flag == "1"]
    stamps = re.findall(r"^\d+ .*", said.get("stamps", ""), re.MULTILINE)
    if len(stamps) != len(present) or not said.get("now", "").isdigit():
        return dict.fromkeys(present, "")
    return dict(zip(present, stamps, strict=True))


def _local_digest(path: Path, executable: bool) -> str | None:
    with suppress(OSError):
        if path.is_file() and (not executable or os.access(path, os.X_OK)):
            return file_digest(path)
    return None
