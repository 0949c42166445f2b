"""What the writer and the reader agree on: the header, and the numbers that stand for types."""

from __future__ import annotations

import struct
import zlib
from dataclasses import astuple, dataclass
from enum import IntEnum

MAGIC = b"\x89HNB\r\n\x1a\n"
NEWEST_FORMAT = 2
VERSION_BYTES = 23

_FIELDS = struct.Struct(f"<8s{VERSION_BYTES + 1}sIIQIII")
HEADER_SIZE = _FIELDS.size + 4


class FormatError(ValueError):
    """The bytes are not a sound `.nb` file, or the graph does not fit in one."""


class DataType(IntEnum):
    """ONNX's numbers under numpy's names."""

    float32 = 1
    int8 = 3
    int16 = 5
    int64 = 7


QUANTISED = ("int8", "int16")
"""Constants of these types have scales. They came with format 2."""


class AttributeKind(IntEnum):
    INT = 1
    FLOAT = 2
    TEXT = 3
    INTS = 4
    FLOATS = 5


@dataclass(frozen=True)
class Header:
    """The same in every format, so that any runtime can say why it refuses a file."""

    converter: str
    format: int
    needs_size: int
    length: int
    """Of the whole file."""
    graph_size: int
    needs_checksum: int
    graph_checksum: int

    def pack(self) -> bytes:
        converter, *numbers = astuple(self)
        if len(converter.encode()) > VERSION_BYTES:
            raise FormatError(f"converter version {converter!r} is over {VERSION_BYTES} bytes long")
        fields = _FIELDS.pack(MAGIC, converter.encode(), *numbers)
        return fields + struct.pack("<I", zlib.crc32(fields))

    @classmethod
    def unpack(cls, data: bytes) -> Header:
        fields = data[: _FIELDS.size]
        if struct.pack("<I", zlib.crc32(fields)) != data[_FIELDS.size : HEADER_SIZE]:
            raise FormatError("the header fails its checksum")
        _, converter, *numbers = _FIELDS.unpack(fields)
        return cls(converter.rstrip(b"\0").decode(errors="replace"), *numbers)
