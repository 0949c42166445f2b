"""Reads `.pdiparams`: tensors with no names, in the order of the names that the program has."""

from __future__ import annotations

import os
import struct
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
from google.protobuf.message import DecodeError

from ..deferred import Constant
from ..errors import ConversionError, MissingFileError, about
from ..graph import Port
from .paddle_messages import DTYPES, Tensor
from .weight_file import WeightFile

# Version, count of sequence tables (weights have none), version, size of the description.
_PREFIX = struct.Struct("<IQIi")
_LONGEST_DESCRIPTION = 1024


def open_weights(path: Path, declared: Iterable[Port]) -> dict[str, Constant]:
    """From one combined file, or from a folder that has a file named after each weight."""
    ports = sorted(declared, key=lambda port: port.name)
    if not path.is_dir():
        return _combined(path, ports) if ports else {}
    if strays := [port.name for port in ports if "/" in port.name or "\0" in port.name]:
        raise ConversionError(f"{path}: no file in it can be named {strays[0]!r}")
    return {port.name: _combined(path / port.name, [port])[port.name] for port in ports}


def _combined(path: Path, ports: Sequence[Port]) -> dict[str, Constant]:
    try:
        with about(path), path.open("rb") as stream:
            file = WeightFile.at(path)
            weights = {port.name: _weight(file, stream, port) for port in ports}
            if stream.read(1):
                raise ConversionError(f"not this model's weights: it holds more than {len(ports)}")
    except OSError as error:
        advice = "name the model's weights with --param_file"
        raise MissingFileError(f"{path}: {error.strerror}; {advice}") from error
    return weights


def _weight(file: WeightFile, stream: BinaryIO, port: Port) -> Constant:
    try:
        dtype, shape = _description(stream)
        # Quantisation tools change a weight's stored type, and not always its declared one.
        if dtype == "unknown" or shape != port.shape:
            raise ValueError(
                f"the model has {port} where the file has {Port(port.name, dtype, shape)}"
            )
        weight = file.tensor(stream.tell(), np.dtype(dtype), shape)
    except (struct.error, DecodeError, EOFError) as error:
        raise ConversionError(f"cut short or damaged, in weight {port}") from error
    except ValueError as error:
        raise ConversionError(f"not this model's weights: {error}") from error
    stream.seek(weight.size * weight.dtype.itemsize, os.SEEK_CUR)
    return weight


def _description(stream: BinaryIO) -> tuple[str, tuple[int, ...]]:
    offset = stream.tell()
    version, tables, _, length = _PREFIX.unpack(stream.read(_PREFIX.size))
    if version or tables or not 0 <= length <= _LONGEST_DESCRIPTION:
        raise ValueError(f"no tensor starts at byte {offset}")
    if len(data := stream.read(length)) < length:
        raise EOFError
    described = Tensor.FromString(data)
    return DTYPES.get(described.dtype, "unknown"), tuple(described.sizes)
