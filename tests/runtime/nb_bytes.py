"""A graph to and from the bytes of a `.nb` file, whole and in memory."""

import io
import math

import numpy as np

from harness.runtime.opt.graph import Graph, Scales
from harness.runtime.opt.nb import FormatError, describe, write_to


def write(graph, converter_version):
    write_to(stream := io.BytesIO(), graph, converter_version)
    return stream.getvalue()


def read(data):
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


def _array(data, tensor):
    dtype = np.dtype(tensor.dtype).newbyteorder("<")
    count = math.prod(tensor.shape)
    start = tensor.offset + tensor.size - count * dtype.itemsize
    return np.frombuffer(data, dtype, count, start).reshape(tensor.shape)
