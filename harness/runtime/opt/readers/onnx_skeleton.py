"""An ONNX file less its large tensors, which protobuf would read into memory with the rest."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

from google.protobuf.message import DecodeError
from onnx import TensorProto

IN_PLACE = "offset in the model"
"""The key in a tensor's `external_data` that says where the bytes that were left out start."""

_SMALLEST_LEFT_OUT = 4096

# Message: {field number: the message that it holds}, for the fields that lead to tensors.
_WAYS: Mapping[str, Mapping[int, str]] = {
    "model": {7: "graph", 25: "function"},
    "graph": {1: "node", 5: "tensor"},
    "function": {7: "node"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor"},
    "tensor": {},
}
# A packed list of floats is laid out as the raw bytes are.
_ELEMENTS = (TensorProto.RAW_DATA_FIELD_NUMBER, TensorProto.FLOAT_DATA_FIELD_NUMBER)

_VARINT, _SIZED, _FIXED_SIZES = 0, 2, {1: 8, 5: 4}


def skeleton(path: Path) -> bytes:
    with path.open("rb") as file:
        return b"".join(_fields(file, "model", os.fstat(file.fileno()).st_size))


def _fields(file: BinaryIO, message: str, end: int) -> Iterator[bytes]:
    while file.tell() < end:
        tag = _varint(file)
        field, form = divmod(tag, 8)
        if form == _VARINT:
            yield _encoded(tag) + _encoded(_varint(file))
            continue
        size = _varint(file) if form == _SIZED else _FIXED_SIZES.get(form, end)
        start = file.tell()
        if start + size > end:
            raise DecodeError(f"it is cut short or damaged at byte {start}")
        large = size > _SMALLEST_LEFT_OUT
        if large and message == "tensor" and field in _ELEMENTS:
            file.seek(start + size)
            note = TensorProto()
            note.external_data.add(key=IN_PLACE, value=str(start))
            note.external_data.add(key="length", value=str(size))
            yield note.SerializeToString()
            continue
        inner = _WAYS[message].get(field) if large else None
        content = b"".join(_fields(file, inner, start + size)) if inner else file.read(size)
        yield _encoded(tag) + (_encoded(len(content)) if form == _SIZED else b"") + content


def _varint(file: BinaryIO) -> int:
    value = 0
    for shift in range(0, 70, 7):
        if not (byte := file.read(1)):
            break
        value |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            return value
    raise DecodeError(f"it is cut short or damaged at byte {file.tell()}")


def _encoded(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _encoded(value >> 7)
