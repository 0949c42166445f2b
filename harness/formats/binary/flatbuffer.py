"""FlatBuffers tables by field number, so that a format needs no generated code.

The `flatbuffers` package trusts its buffer. Here a bad offset raises `ValueError`.
"""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_OFFSET = 4


class PastEndError(ValueError):
    """The buffer is cut short, or an offset in it is damaged."""


@contextmanager
def _checked() -> Iterator[None]:
    try:
        yield
    except (struct.error, TypeError):  # the package calls a negative position a bad type
        raise PastEndError("an offset points outside the buffer") from None


def _flags(dtype: str) -> Any:
    from flatbuffers import number_types

    return getattr(number_types, f"{dtype.capitalize()}Flags")


class Table:
    """A `dtype` is a number's type as numpy names it, such as `int32`."""

    def __init__(self, buffer: bytes, at: int) -> None:
        from flatbuffers import table

        with _checked():
            self._table = table.Table(buffer, at)

    @classmethod
    def root(cls, buffer: bytes) -> "Table":
        return cls(buffer, 0)._follow(0)

    @_checked()
    def has(self, field: int) -> bool:
        return bool(self._offset(field))

    @_checked()
    def number(self, field: int, dtype: str = "int32", default: float = 0) -> Any:
        offset = self._offset(field)
        return self._table.Get(_flags(dtype), self._table.Pos + offset) if offset else default

    @_checked()
    def text(self, field: int) -> str:
        offset = self._offset(field)
        return self._text(self._table.Pos + offset) if offset else ""

    @_checked()
    def table(self, field: int) -> "Table":
        if not (offset := self._offset(field)):
            raise ValueError(f"the table at byte {self._table.Pos} lacks field {field}")
        return self._follow(self._table.Pos + offset)

    @_checked()
    def length(self, field: int, dtype: str = "uint8") -> int:
        """How many numbers a list has, all of which are there. None of them is read."""
        return len(self._elements(field, _flags(dtype).bytewidth))

    @_checked()
    def numbers(self, field: int, dtype: str = "int32") -> list[Any]:
        flags = _flags(dtype)
        return [self._table.Get(flags, at) for at in self._elements(field, flags.bytewidth)]

    @_checked()
    def texts(self, field: int) -> list[str]:
        return [self._text(at) for at in self._elements(field, _OFFSET)]

    @_checked()
    def tables(self, field: int) -> list["Table"]:
        return [self._follow(at) for at in self._elements(field, _OFFSET)]

    def _offset(self, field: int) -> int:
        return int(self._table.Offset(4 + 2 * field))  # a vtable starts with two sizes

    def _elements(self, field: int, width: int) -> range:
        if not (offset := self._offset(field)):
            return range(0)
        start = self._table.Vector(offset)
        end = start + width * self._table.VectorLen(offset)
        if end > len(self._table.Bytes):
            raise PastEndError(f"the list at byte {start} runs past the end")
        return range(start, end, width)

    def _text(self, at: int) -> str:
        content: bytes = self._table.String(at)
        if len(content) < self._table.Get(_flags("uint32"), self._table.Indirect(at)):
            raise PastEndError(f"the text at byte {at} runs past the end")
        return content.decode()

    @_checked()
    def _follow(self, at: int) -> "Table":
        return Table(self._table.Bytes, self._table.Indirect(at))
