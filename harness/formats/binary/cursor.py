"""Reads a binary file from its start, and knows how far short it falls."""

import struct


class CutShortError(Exception):
    def __init__(self, missing: int) -> None:
        self.missing = missing


class Cursor:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self.at = 0

    @property
    def left(self) -> int:
        return len(self._data) - self.at

    def take(self, size: int) -> bytes:
        if size > self.left:
            raise CutShortError(size - self.left)
        self.at += size
        return self._data[self.at - size : self.at]

    def numbers(self, layout: str) -> tuple[int, ...]:
        """Little-endian integers, as `struct` spells them."""
        return struct.unpack(f"<{layout}", self.take(struct.calcsize(f"<{layout}")))

    def number(self, code: str) -> int:
        return self.numbers(code)[0]

    def varint(self) -> int:
        value = 0
        for shift in range(0, 70, 7):
            byte = self.number("B")
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                break
        return value


def protobuf_shortfall(data: bytes) -> int:
    """How many bytes a protobuf message's last field lacks. Its parser would only say "error"."""
    cursor = Cursor(data)
    try:
        while cursor.left:
            wire_type = cursor.varint() & 7
            if wire_type not in (0, 2):  # no model has others at its top level
                break
            length = cursor.varint()
            cursor.take(length if wire_type == 2 else 0)
    except CutShortError as cut:
        return cut.missing
    return 0
