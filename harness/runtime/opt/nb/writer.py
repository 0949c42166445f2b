"""Graph to bytes. Equal graphs give equal files."""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import BinaryIO

import numpy as np

from ..deferred import Constant, runs, tiles
from ..graph import CPU, Attribute, Graph, Node, Scales, Shape
from ..operators import OPERATORS
from .layout import HEADER_SIZE, AttributeKind, DataType, Header


def write_to(stream: BinaryIO, graph: Graph, converter_version: str) -> None:
    """Into an empty stream that can also be read and sought in, a tile of weights at a time."""
    features = {f"{graph.constants[name].dtype.name}-weights" for name in graph.scales}
    needs = " ".join([*graph.operators, *sorted(features)]).encode()
    # The graph holds the weights' checksums, so they go first, behind room for it.
    stream.seek(HEADER_SIZE + len(needs) + len(_topology(graph, dict.fromkeys(graph.constants, 0))))
    checksums = {
        name: _weights(stream, constant, graph.scales.get(name))
        for name, constant in graph.constants.items()
    }
    topology = _topology(graph, checksums)
    header = Header(
        converter=converter_version,
        format=2 if graph.scales else 1,  # the oldest that will do, so that most runtimes load it
        needs_size=len(needs),
        length=stream.tell(),
        graph_size=len(topology),
        needs_checksum=zlib.crc32(needs),
        graph_checksum=zlib.crc32(topology),
    )
    stream.seek(0)
    stream.write(header.pack() + needs + topology)


def _weights(stream: BinaryIO, constant: Constant, scales: Scales | None) -> int:
    """Appends a constant, and returns its checksum."""
    start = stream.tell()
    stream.write(np.asarray(scales.steps, "<f4").tobytes() if scales else b"")
    first, dtype = stream.tell(), constant.dtype.newbyteorder("<")
    for box in tiles(constant.shape) if constant.size else ():
        starts = runs(constant.shape, box)
        tile = np.ascontiguousarray(constant[box], dtype).reshape(len(starts), -1)
        for at, run in zip(starts, tile, strict=True):
            stream.seek(first + at * dtype.itemsize)
            stream.write(run.data)
    # Tiles are not in the file's order, so the checksum is of what is read back.
    stream.seek(start)
    checksum = 0
    while data := stream.read(2**16):
        checksum = zlib.crc32(data, checksum)
    return checksum


def _topology(graph: Graph, checksums: Mapping[str, int]) -> bytes:
    names = [*(p.name for p in graph.inputs), *graph.constants, *(n.output for n in graph.nodes)]
    ids = {name: index for index, name in enumerate(names)}
    return b"".join(
        [
            _list(_tensor(port.name, port.dtype, port.shape) for port in graph.inputs),
            _list(_constant(graph, name) + _u32(checksums[name]) for name in graph.constants),
            _list(_node(node, ids) for node in graph.nodes),
            _list(_tensor(p.name, p.dtype, p.shape) + _u32(ids[p.name]) for p in graph.outputs),
        ]
    )


def _constant(graph: Graph, name: str) -> bytes:
    constant = graph.constants[name]
    axis = _u32(graph.scales[name].axis) if name in graph.scales else b""
    return _tensor(name, constant.dtype.name, constant.shape) + axis


def _tensor(name: str, dtype: str, shape: Shape) -> bytes:
    sizes = [-1 if size is None else size for size in shape]
    return _text(name) + _u32(DataType[dtype]) + _numbers("q", sizes)


def _node(node: Node, ids: Mapping[str, int]) -> bytes:
    # Leaving defaults out keeps the file loadable by runtimes that predate an attribute.
    defaults = OPERATORS[node.op].attributes if node.op in OPERATORS else {}
    placed = {} if node.place == CPU else {"place": node.place}
    attributes = (
        _text(name) + _attribute(value, defaults.get(name, value))
        for name, value in sorted({**node.attributes, **placed}.items())
        if name not in defaults or value != defaults[name]
    )
    inputs = _numbers("I", [ids[name] for name in node.inputs])
    return _text(node.op) + _text(node.output) + inputs + _list(attributes)


def _attribute(value: Attribute, default: Attribute) -> bytes:
    """The default gives the type, as Python code may well say 6 where it means 6.0."""
    if isinstance(value, str):
        return _u32(AttributeKind.TEXT) + _text(value)
    real = np.size(default) > 0 and np.asarray(default).dtype.kind == "f"
    if isinstance(value, tuple):
        kind, values = AttributeKind.FLOATS if real else AttributeKind.INTS, value
    else:
        kind, values = AttributeKind.FLOAT if real else AttributeKind.INT, (value,)
    return _u32(kind) + _numbers("f" if real else "q", values)


def _u32(value: int) -> bytes:
    return struct.pack("<I", value)


def _numbers(code: str, values: Sequence[float]) -> bytes:
    return struct.pack(f"<I{len(values)}{code}", len(values), *values)


def _text(text: str) -> bytes:
    encoded = text.encode()
    return _u32(len(encoded)) + encoded + b"\0"


def _list(items: Iterable[bytes]) -> bytes:
    encoded = list(items)
    return _u32(len(encoded)) + b"".join(encoded)
