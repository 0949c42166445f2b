"""Paddle's exports: a program as `.pdmodel` or `.json`, and the `.pdiparams` beside it."""

import json
import math
import re
from pathlib import Path

import numpy as np
from google.protobuf.message import DecodeError

from harness.adapters.inspection.cursor import Cursor, CutShortError, protobuf_shortfall
from harness.adapters.inspection.inspection import (
    FileFormat,
    Inspection,
    State,
    counted,
    precision_of,
    tensors,
)
from harness.runtime.opt import ConversionError, read_model
from harness.runtime.opt.readers import paddle_messages

# A tensor's version, its count of sequence tables and its version again; then a description.
WEIGHTS_MARK = rb"\x00{16}[\x02-\x7f]\x00{3}\x08"


def inspect_pdmodel(data: bytes, path: Path) -> Inspection:
    found = Inspection(format=FileFormat.PDMODEL, size=len(data))
    if missing := protobuf_shortfall(data):
        return found.truncated(missing, "the program")
    return _with_program(found.but(converter_version=_paddle_version(data)), path)


def inspect_json(data: bytes, path: Path) -> Inspection:
    found = Inspection(format=FileFormat.PADDLE_JSON, size=len(data))
    try:
        version = json.loads(data)["base_code"]["version"]
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        structure = re.sub(rb'"(?:[^"\\]|\\.)*+(?:"|\\?\Z)', b"", data)
        unclosed = sum(map(structure.count, b"[{")) - sum(map(structure.count, b"]}"))
        if unclosed > 0:
            return found.truncated(unclosed, "the program")
        return found.corrupt(f"it is not a Paddle program ({error})")
    return _with_program(found.but(format_version=version if type(version) is int else None), path)


def inspect_weights(data: bytes) -> Inspection:
    found = Inspection(format=FileFormat.PDIPARAMS, size=len(data))
    cursor, types = Cursor(data), list[str]()
    try:
        while cursor.left:
            version, tables, _, length = cursor.numbers("IQII")
            if version or tables:
                raise ValueError
            tensor = paddle_messages.Tensor.FromString(cursor.take(length))
            dtype = paddle_messages.DTYPES[tensor.dtype]
            cursor.take(abs(math.prod(tensor.sizes)) * np.dtype(dtype).itemsize)
            types.append(dtype)
    except CutShortError as cut:
        return found.truncated(cut.missing, f"weight {len(types) + 1}")
    except (DecodeError, KeyError, ValueError):
        return found.corrupt(f"weight {len(types) + 1} is not a tensor")
    return found.but(precision=precision_of(types), details={"weights": f"{len(types)} tensors"})


def _with_program(found: Inspection, path: Path) -> Inspection:
    try:
        model = read_model(path)
    except ConversionError as error:
        return found.corrupt(str(error).removeprefix(f"{path}: "))
    operators = counted(each.type for each in model.operations if each.type != "fetch")
    found = found.but(
        inputs=tensors(model.inputs), outputs=tensors(model.outputs), operators=operators
    )
    beside = path.with_suffix(".pdiparams")
    if not beside.is_file():
        return found.but(details={"weights": f"not checked: there is no {beside.name} beside it"})
    weights = inspect_weights(beside.read_bytes())
    if weights.state != State.WHOLE:
        problem = f"{beside.name}: {weights.problem}"
        return found.but(state=weights.state, problem=problem, missing_bytes=weights.missing_bytes)
    try:
        model.load_weights()
    except ConversionError as error:
        return found.corrupt(str(error))
    calibrated = any("quantize" in name for name in operators)
    return found.but(precision="int8" if calibrated else weights.precision, details=weights.details)


def _paddle_version(program: bytes) -> str | None:
    """Field 4 of a program holds the version of the Paddle that saved it, 2.4.1 as 2004001."""
    cursor = Cursor(program)
    try:
        while cursor.left:
            field, content = cursor.varint() >> 3, Cursor(cursor.take(cursor.varint()))
            if field == 4 and content.varint() and (number := content.varint()):
                return f"paddle {number // 10**6}.{number // 1000 % 1000}.{number % 1000}"
    except CutShortError:
        pass
    return None
