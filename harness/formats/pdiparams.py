"""Paddle's `.pdiparams`: tensors with no names, in the order of the names that a program has."""

import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from harness.formats.base import FileFormat, Role
from harness.formats.binary.cursor import Cursor, CutShortError
from harness.formats.inspection import Inspection, State, Tensor, precision_of

# Paddle's numbers for its types, each with its name and its size in bytes.
_TYPES = {
    **{0: ("bool", 1), 1: ("int16", 2), 2: ("int32", 4), 3: ("int64", 8), 4: ("float16", 2)},
    **{5: ("float32", 4), 6: ("float64", 8), 20: ("uint8", 1), 21: ("int8", 1)},
    **{22: ("bfloat16", 2), 23: ("complex64", 8), 24: ("complex128", 16)},
}
_COMBINED = {"__model__": "__params__", "model": "params"}  # as Paddle 1 named them


class PaddleWeights(FileFormat):
    name = "pdiparams"
    suffixes = (".pdiparams",)
    # A tensor's version, its count of sequence tables and its version again; then a description.
    mark = rb"\x00{16}[\x02-\x7f]\x00{3}\x08"
    role = Role.WEIGHTS

    def inspect(self, data: bytes, path: Path) -> Inspection:
        return _read(self.found(data), [data])[0]


def paddle_tensor(name: str, dtype: int, sizes: Iterable[int]) -> Tensor:
    shape = tuple(size if size >= 0 else None for size in sizes)
    return Tensor(name=name, dtype=_TYPES[dtype][0] if dtype in _TYPES else "unknown", shape=shape)


def weights_file(program: Path) -> Path:
    """Where the weights of a program are, if they are all in one file."""
    return program.with_name(_COMBINED.get(program.name, f"{program.stem}.pdiparams"))


def with_weights(found: Inspection, declared: Sequence[Tensor], files: list[Path]) -> Inspection:
    """A program's inspection, once the files that hold its `declared` weights are checked."""
    if missing := [file.name for file in files if not file.is_file()]:
        return found.but(details={"weights": f"not checked: there is no {missing[0]} beside it"})
    weights, stored = _read(found, map(Path.read_bytes, files))
    holder = files[0].name if len(files) == 1 else "its weights"
    if weights.state != State.WHOLE:
        return weights.but(problem=f"{holder}: {weights.problem}")
    # Quantisation tools change a weight's stored type, and not always its declared one.
    if [it.shape for it in stored] != [it.shape for it in sorted(declared, key=lambda it: it.name)]:
        return found.corrupt(f"{holder} does not hold this model's {len(declared)} weights")
    calibrated = any("quantize" in name for name in found.operators)
    return weights.but(precision="int8") if calibrated else weights


def _read(found: Inspection, contents: Iterable[bytes]) -> tuple[Inspection, list[Tensor]]:
    from google.protobuf.message import DecodeError

    stored: list[Tensor] = []
    try:
        for content in contents:
            stored.extend(_tensors(Cursor(content)))
    except CutShortError as cut:
        return found.truncated(cut.missing, f"weight {len(stored) + 1}"), stored
    except (DecodeError, KeyError, ValueError):
        return found.corrupt(f"weight {len(stored) + 1} is not a tensor"), stored
    precision = precision_of(each.dtype for each in stored)
    return found.but(precision=precision, details={"weights": f"{len(stored)} tensors"}), stored


def _tensors(cursor: Cursor) -> Iterator[Tensor]:
    from harness.runtime.opt.readers import paddle_messages

    while cursor.left:
        version, tables, _, length = cursor.numbers("IQII")
        if version or tables:
            raise ValueError
        tensor = paddle_messages.Tensor.FromString(cursor.take(length))
        cursor.take(abs(math.prod(tensor.sizes)) * _TYPES[tensor.dtype][1])
        yield paddle_tensor("", tensor.dtype, tensor.sizes)
