"""A small model, and ways to alter its file without upsetting the checksums."""

import zlib
from dataclasses import replace
from functools import cache

import numpy as np

from harness.runtime.opt import nb, run
from harness.runtime.opt.build import GraphBuilder
from harness.runtime.opt.nb.layout import HEADER_SIZE
from harness.runtime.opt.versions import VERSION
from tests.runtime import nb_bytes

X = np.random.default_rng(0).standard_normal((1, 3, 6, 7)).astype(np.float32)


@cache
def small_graph(seed=1):
    rng, builder = np.random.default_rng(seed), GraphBuilder()
    y = builder.input("x", (1, 3, None, None))
    weight, bias = rng.standard_normal((4, 3, 3, 3)), rng.standard_normal(4)
    y = builder.add("Conv", y, weight, bias, pads=(1, 1, 1, 0), activation="Relu")
    y = builder.add("Conv", y, rng.standard_normal((4, 1, 3, 3)), group=4)
    y = builder.add("Reshape", builder.add("ReduceMean", y, axes=(2, 3)), [1, -1])
    return builder.finish(builder.add("MatMul", y, rng.standard_normal((4, 5))))


def small_file(converter=VERSION):
    return nb_bytes.write(small_graph(), converter)


def is_right(outputs, x=X, graph=None):
    return np.allclose(outputs[0], run(graph or small_graph(), {"x": x})[0], atol=1e-4)


def graph_part(data):
    header = nb.Header.unpack(data)
    return data[HEADER_SIZE + header.needs_size :][: header.graph_size]


def altered(data, *, graph=None, needs=None, **fields):
    """The file with another graph part, needs list or header field, and checksums to match."""
    header = nb.Header.unpack(data)
    needs = data[HEADER_SIZE:][: header.needs_size] if needs is None else needs
    graph = graph_part(data) if graph is None else graph
    body = needs + graph + data[HEADER_SIZE + header.needs_size + header.graph_size :]
    header = replace(
        header,
        length=HEADER_SIZE + len(body),
        needs_size=len(needs),
        needs_checksum=zlib.crc32(needs),
        graph_size=len(graph),
        graph_checksum=zlib.crc32(graph),
    )
    return replace(header, **fields).pack() + body
