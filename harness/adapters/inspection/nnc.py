"""Paddle-Lite's `.nnc`: an accelerator's compiled programs, as checksummed keys and values."""

import re

import google_crc32c

from harness.adapters.inspection.cursor import Cursor, CutShortError
from harness.adapters.inspection.inspection import FileFormat, Inspection, State

MARK = rb"cnn\."
_HEADER = "4xII4xQ"  # magic, version, checksum, padding, count
_ONES = 0xFFFFFFFF


def inspect(data: bytes) -> Inspection:
    found = Inspection(format=FileFormat.NNC, size=len(data))
    cursor, place = Cursor(data), "its header"
    entries = {}
    try:
        version, checksum, count = cursor.numbers(_HEADER)
        found, body = found.but(format_version=version), data[cursor.at :]
        if version != 1:
            return found.but(state=State.TOO_NEW, problem=f"only version 1 is known, not {version}")
        for index in range(count):
            place = f"entry {index + 1} of {count}"
            key_size, value_size = cursor.numbers("QQ")
            entry = cursor.take((key_size + value_size + 3) & ~3)
            entries[entry[:key_size].decode(errors="replace")] = entry[key_size:][:value_size]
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
