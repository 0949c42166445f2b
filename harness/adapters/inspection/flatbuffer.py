"""Just enough of FlatBuffers to read tables by field number, without generated code."""

import struct
from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    """An offset that leaves the buffer raises `ValueError`."""

    buffer: bytes
    at: int

    @classmethod
    def root(cls, buffer: bytes) -> "Table":
        return cls(buffer, cls(buffer, 0)._read("I", 0))

    def integer(self, field: int) -> int:
        at = self._field(field)
        return self._read("i", at) if at else 0

    def table(self, field: int) -> "Table":
        if not (at := self._field(field)):
            raise ValueError(f"the table at byte {self.at} lacks field {field}")
        return Table(self.buffer, self._follow(at))

    def has(self, field: int) -> bool:
        return bool(self._field(field))

    def text(self, field: int) -> str:
        at = self._field(field)
        return self._text(self._follow(at)) if at else ""

    def tables(self, field: int) -> list["Table"]:
        return [Table(self.buffer, self._follow(at)) for at in self._elements(field, 4)]

    def texts(self, field: int) -> list[str]:
        return [self._text(self._follow(at)) for at in self._elements(field, 4)]

    def longs(self, field: int) -> list[int]:
        return [self._read("q", at) for at in self._elements(field, 8)]

    def _field(self, field: int) -> int:
        vtable = self.at - self._read("i", self.at)
        slot = 4 + 2 * field
        offset = self._read("H", vtable + slot) if slot < self._read("H", vtable) else 0
        return offset and self.at + offset

    def _elements(self, field: int, width: int) -> range:
        at = self._field(field)
        return self._vector(self._follow(at), width) if at else range(0)

    def _vector(self, at: int, width: int) -> range:
        end = at + 4 + width * self._read("I", at)
        if end > len(self.buffer):
            raise ValueError(f"the list at byte {at} runs past the end")
        return range(at + 4, end, width)

    def _text(self, at: int) -> str:
        span = self._vector(at, 1)
        return self.buffer[span.start : span.stop].decode()

    def _follow(self, at: int) -> int:
        return at + self._read("I", at)

    def _read(self, code: str, at: int) -> int:
        if not 0 <= at <= len(self.buffer) - struct.calcsize(f"<{code}"):
            raise ValueError(f"an offset points outside, to byte {at}")
        return int(struct.unpack_from(f"<{code}", self.buffer, at)[0])
