"""Bytes to a graph, or to as much of a description as a damaged file allows."""

from __future__ import annotations

import math
import struct
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeVar

import numpy as np

from ..graph import CPU, Array, Attribute, Graph, Node, Port, Scales
from ..operators import OPERATORS
from .layout import (
    HEADER_SIZE,
    MAGIC,
    NEWEST_FORMAT,
    QUANTISED,
    AttributeKind,
    DataType,
    FormatError,
    Header,
)

T = TypeVar("T")
State = Literal["whole", "truncated", "corrupt", "newer-format"]


@dataclass(frozen=True)
class StoredTensor:
    name: str
    dtype: str
    """As stored."""
    shape: tuple[int, ...]
    offset: int
    size: int
    """In bytes."""
    checksum: int
    scale_axis: int | None
    """Of a quantised tensor, whose bytes start with a scale for each position on that axis."""


@dataclass(frozen=True)
class Description:
    """The parts of a file, in order. Those past the first damage keep their defaults."""

    size: int
    """The bytes that are there; `header.length` is how many there should be."""
    state: State = "whole"
    problem: str = ""
    header: Header | None = None
    needs: tuple[str, ...] = ()
    """The operators and features that a runtime must have."""
    inputs: tuple[Port, ...] = ()
    tensors: tuple[StoredTensor, ...] = ()
    nodes: tuple[Node, ...] = ()
    outputs: tuple[Port, ...] = ()


class _CutShort(FormatError):
    pass


def describe(data: bytes) -> Description:
    """Raises FormatError only if `data` does not start as a `.nb` file does."""
    if not MAGIC.startswith(data[: len(MAGIC)]):
        raise FormatError("not a model file of the in-tree runtime: it lacks the magic bytes")
    found = Description(size=len(data))
    try:
        if len(data) < HEADER_SIZE:
            raise _CutShort("the header")
        header = Header.unpack(data)
        found = replace(found, header=header)

        needs = _part(data, HEADER_SIZE, header.needs_size, header.needs_checksum, "the needs list")
        found = replace(found, needs=tuple(needs.decode(errors="replace").split()))
        if header.format > NEWEST_FORMAT:
            problem = f"format {header.format} is newer than this reader's {NEWEST_FORMAT}"
            return replace(found, state="newer-format", problem=problem)

        start = HEADER_SIZE + header.needs_size
        topology = _part(data, start, header.graph_size, header.graph_checksum, "the graph")
        found = _GraphParser(topology, start + header.graph_size).parse(found)
        for tensor in found.tensors:
            _part(data, tensor.offset, tensor.size, tensor.checksum, f"tensor {tensor.name!r}")
        if len(data) != header.length:
            raise FormatError(f"it has {len(data)} bytes, but its header says {header.length}")
    except FormatError as error:
        if not isinstance(error, _CutShort):
            return replace(found, state="corrupt", problem=str(error))
        of = f" of {found.header.length}" if found.header else ""
        problem = f"it ends after {len(data)}{of} bytes, inside {error}"
        return replace(found, state="truncated", problem=problem)
    return found


def read(data: bytes) -> Graph:
    found = describe(data)
    if found.state != "whole":
        raise FormatError(f"cannot read the model file ({found.state}): {found.problem}")
    names = [port.name for port in found.inputs] + [tensor.name for tensor in found.tensors]
    names += [node.output for node in found.nodes]
    if len(set(names)) < len(names):
        raise FormatError("cannot read the model file: two of its tensors have one name")
    constants = {tensor.name: _array(data, tensor) for tensor in found.tensors}
    scales = {
        t.name: Scales(t.scale_axis, np.frombuffer(data, "<f4", t.shape[t.scale_axis], t.offset))
        for t in found.tensors
        if t.scale_axis is not None
    }
    return Graph(found.inputs, found.outputs, found.nodes, constants, scales)


def _part(data: bytes, offset: int, size: int, checksum: int, what: str) -> bytes:
    if offset + size > len(data):
        raise _CutShort(what)
    part = data[offset : offset + size]
    if zlib.crc32(part) != checksum:
        raise FormatError(f"{what} fails its checksum")
    return part


def _array(data: bytes, tensor: StoredTensor) -> Array:
    dtype = np.dtype(tensor.dtype).newbyteorder("<")
    count = math.prod(tensor.shape)
    start = tensor.offset + tensor.size - count * dtype.itemsize
    return np.frombuffer(data, dtype, count, start).reshape(tensor.shape)


class _GraphParser:
    def __init__(self, topology: bytes, weights_offset: int) -> None:
        self._topology = topology
        self._at = 0
        self._weights_offset = weights_offset
        self._names: list[str] = []

    def parse(self, found: Description) -> Description:
        try:
            return replace(
                found,
                inputs=self._list(self._input),
                tensors=self._list(self._constant),
                nodes=self._list(self._node),
                outputs=self._list(self._output),
            )
        except (struct.error, ValueError, IndexError) as error:
            raise FormatError(f"the graph is malformed at its byte {self._at}") from error

    def _input(self) -> Port:
        port = self._port()
        self._names.append(port.name)
        return port

    def _constant(self) -> StoredTensor:
        name, dtype, shape = self._text(), DataType(self._u32()).name, self._numbers("q")
        if len(shape) > 32 or min(shape, default=0) < 0 or math.prod(filter(None, shape)) >> 48:
            raise ValueError("no tensor has this shape")
        axis = self._u32() if dtype in QUANTISED else None
        size = math.prod(shape) * np.dtype(dtype).itemsize + (
            0 if axis is None else 4 * shape[axis]
        )
        tensor = StoredTensor(name, dtype, shape, self._weights_offset, size, self._u32(), axis)
        self._weights_offset += size
        self._names.append(name)
        return tensor

    def _node(self) -> Node:
        op, output = self._text(), self._text()
        inputs = tuple(self._names[index] for index in self._numbers("I"))
        defaults = OPERATORS[op].attributes if op in OPERATORS else {}
        self._names.append(output)
        attributes = {**defaults, **dict(self._list(self._attribute))}
        if any(type(attributes[name]) is not type(default) for name, default in defaults.items()):
            raise ValueError("an attribute is of the wrong kind")
        place = str(attributes.pop("place", CPU))
        return Node(op, inputs, output, attributes, place)

    def _attribute(self) -> tuple[str, Attribute]:
        name, kind = self._text(), AttributeKind(self._u32())
        if kind is AttributeKind.TEXT:
            return name, self._text()
        values = self._numbers("q" if kind in (AttributeKind.INT, AttributeKind.INTS) else "f")
        return name, values[0] if kind in (AttributeKind.INT, AttributeKind.FLOAT) else values

    def _output(self) -> Port:
        port = self._port()
        return replace(port, name=self._names[self._u32()])

    def _port(self) -> Port:
        name, dtype, sizes = self._text(), DataType(self._u32()).name, self._numbers("q")
        return Port(name, dtype, tuple(None if size < 0 else size for size in sizes))

    def _list(self, item: Callable[[], T]) -> tuple[T, ...]:
        return tuple(item() for _ in range(self._u32()))

    def _text(self) -> str:
        return bytes(self._take(f"{self._u32()}sx")[0]).decode()

    def _numbers(self, code: str) -> tuple[Any, ...]:
        return self._take(f"{self._u32()}{code}")

    def _u32(self) -> int:
        return int(self._take("I")[0])

    def _take(self, layout: str) -> tuple[Any, ...]:
        values = struct.unpack_from("<" + layout, self._topology, self._at)
        self._at += struct.calcsize("<" + layout)
        return values
