"""A model with every kind of packed weight, and ways to take its cache apart and rebuild it."""

import zlib
from functools import cache

import numpy as np

from harness.formats.intree_cache import ALIGNMENT, FORMAT, HEADER, MAGIC, RECORD
from harness.runtime.opt import run
from harness.runtime.opt.build import GraphBuilder
from harness.runtime.opt.quantisation.convolutions import Levels, with_integers

X = np.random.default_rng(0).standard_normal((1, 3, 4, 5)).astype(np.float32)


@cache
def packed_graph(seed=1):
    rng, builder = np.random.default_rng(seed), GraphBuilder()

    def floats(*shape):
        return rng.standard_normal(shape).astype(np.float32) / 4

    x = builder.input("x", (1, 3, None, None))
    y = integer = builder.add("Conv", x, floats(17, 3, 1, 1), floats(17))
    y = builder.add("Conv", y, floats(9, 17, 3, 3), floats(9), pads=(1, 1, 1, 1))  # Winograd
    y = builder.add("Conv", y, floats(9, 1, 3, 3), group=9, pads=(1, 1, 1, 1))
    y = builder.add("Conv", y, floats(6, 3, 1, 2), floats(6), group=3)
    y = builder.add("ConvTranspose", y, floats(6, 5, 2, 2), strides=(2, 2))
    y = builder.add("Reshape", builder.add("ReduceMean", y, axes=(2, 3)), [1, -1])
    y = builder.add("Add", builder.add("MatMul", y, floats(5, 1030)), floats(1030))
    levels = Levels(x, np.full(3, 1 / 32, np.float32), np.full(3, -100, np.float32))
    return with_integers(builder.finish(y), {integer: levels})


def is_right(engine, graph=None):
    expected = run(graph or packed_graph(), {"x": X})[0]
    return np.allclose(engine.run(X)[0], expected, atol=1e-4)


def _padded(data):
    return data + bytes(-len(data) % ALIGNMENT)


def taken_apart(data):
    """The identity and the entries, as two dicts."""
    _, _, identity_size, _, count, *_ = HEADER.unpack_from(data)
    text = data[HEADER.size :][:identity_size].rstrip(b"\0").decode()
    directory = data[HEADER.size + identity_size :][: count * RECORD.size]
    at, entries = HEADER.size + identity_size + len(directory), {}
    for size, _, name in RECORD.iter_unpack(directory):
        entries[name.rstrip(b"\0").decode()] = data[at : at + size]
        at += size + -size % ALIGNMENT
    return dict(line.split("=", 1) for line in text.splitlines()), entries


def assembled(identity, entries, version=FORMAT):
    text = _padded("".join(f"{key}={value}\n" for key, value in identity.items()).encode())
    directory = b"".join(
        RECORD.pack(len(value), zlib.crc32(_padded(value)), name.encode())
        for name, value in entries.items()
    )
    body = text + directory + b"".join(map(_padded, entries.values()))
    header = HEADER.pack(MAGIC, version, len(text), HEADER.size + len(body), len(entries), 0, 0, 0)
    return resealed(header + body)


def resealed(data):
    """With the header's three checksums made to match whatever it says."""
    magic, version, identity_size, length, count, *_ = HEADER.unpack_from(data)
    text = data[HEADER.size :][:identity_size]
    directory = data[HEADER.size + identity_size :][: count * RECORD.size]
    fields = magic, version, identity_size, length, count, zlib.crc32(text), zlib.crc32(directory)
    return HEADER.pack(*fields, zlib.crc32(HEADER.pack(*fields, 0)[:-4])) + data[HEADER.size :]


def flipped(data, at):
    changed = bytearray(data)
    changed[at] ^= 1
    return bytes(changed)
