"""Reads `.pdiparams`: tensors with no names, in the order of the names that the program has."""

from __future__ import annotations

import math
import struct
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from google.protobuf.message import DecodeError

from ..errors import ConversionError
from ..graph import Array, Port
from .paddle_messages import DTYPES, Tensor

# Version, count of sequence tables (weights have none), version, size of the description.
_PREFIX = struct.Struct("<IQIi")


def read_weights(path: Path, declared: Iterable[Port]) -> dict[str, Array]:
    ports = sorted(declared, key=lambda port: port.name)
    if not ports:
        return {}
    try:
        data = path.read_bytes()
    except OSError as error:
        advice = "name the model's weights with --param_file"
        raise ConversionError(f"{path}: {error.strerror}; {advice}") from error
    weights, offset = {}, 0
    for port in ports:
        try:
            weights[port.name], offset = _tensor(data, offset, port)
        except (struct.error, DecodeError, EOFError) as error:
            raise ConversionError(f"{path}: cut short or damaged, in weight {port}") from error
        except ValueError as error:
            raise ConversionError(f"{path}: not this model's weights: {error}") from error
    if offset != len(data):
        raise ConversionError(f"{path}: not this model's weights: it holds more than {len(ports)}")
    return weights


def _tensor(data: bytes, offset: int, port: Port) -> tuple[Array, int]:
    version, tables, _, length = _PREFIX.unpack_from(data, offset)
    if version or tables or length < 0:
        raise ValueError(f"no tensor starts at byte {offset}")
    start = offset + _PREFIX.size + length
    if start > len(data):
        raise EOFError
    described = Tensor.FromString(data[start - length : start])
    shape = tuple(described.sizes)
    found = Port(port.name, DTYPES.get(described.dtype, "unknown"), shape)
    # Quantisation tools change a weight's stored type, and not always its declared one.
    if found.dtype == "unknown" or shape != port.shape:
        raise ValueError(f"the model has {port} where the file has {found}")
    dtype = np.dtype(found.dtype).newbyteorder("<")
    end = start + math.prod(shape) * dtype.itemsize
    if end > len(data):
        raise EOFError
    return np.frombuffer(data, dtype, math.prod(shape), start).reshape(shape), end
