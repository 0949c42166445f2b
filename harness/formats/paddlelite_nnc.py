"""Paddle-Lite's `.nnc`: an accelerator's compiled programs, as checksummed keys and values."""

import re
from pathlib import Path

from harness.formats.base import FileFormat, Role
from harness.formats.binary.cursor import Cursor, CutShortError
from harness.formats.inspection import Inspection, State

_HEADER = "4xII4xQ"  # magic, version, checksum, padding, count
_ONES = 0xFFFFFFFF


class PaddleLiteNnc(FileFormat):
    name = "paddlelite-nnc"
    suffixes = (".nnc",)
    mark = rb"cnn\."
    role = Role.CACHE

    def inspect(self, data: bytes, path: Path) -> Inspection:
        import google_crc32c

        found = self.found(data)
        cursor, place = Cursor(data), "its header"
        entries = {}
        try:
            version, checksum, count = cursor.numbers(_HEADER)
            found, body = found.but(format_version=version), data[cursor.at :]
            if version != 1:
                problem = f"only version 1 is known, not {version}"
                return found.but(state=State.TOO_NEW, problem=problem)
            for index in range(count):
                place = f"entry {index + 1} of {count}"
                key_size, value_size = cursor.numbers("QQ")
                entry = cursor.take((key_size + value_size + 3) & ~3)
                key = entry[:key_size].decode(errors="replace")
                entries[key] = entry[key_size:][:value_size]
        except CutShortError as cut:
            found = found.truncated(cut.missing, place)
        devices = [
            value.decode(errors="replace")
            for key, value in entries.items()
            if re.fullmatch(r"cache_\d+_device_name", key)
        ]
        found = found.but(
            target=",".join(dict.fromkeys(devices)) or None,
            details={key: f"{len(value)} bytes" for key, value in entries.items()},
        )
        # CRC-32C, but without the standard's inversions before and after.
        if found.state == State.WHOLE and google_crc32c.extend(_ONES, body) ^ _ONES != checksum:
            return found.corrupt("it fails its checksum")
        return found
