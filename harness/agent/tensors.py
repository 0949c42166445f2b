"""Tensors as the agent and the workers map them: a record, a name and the data, each aligned."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np

from harness.agent.shell.harness_worker import ALIGNMENT, DTYPES, RECORD, aligned
from harness.analysis import comparison, quantities
from harness.analysis.comparison import allowances, describe
from harness.core.build import Arithmetic
from harness.core.cache import cached
from harness.core.data import Frozen
from harness.core.digest import file_digest
from harness.core.errors import NotApplicableError
from harness.core.workload import Workload

FILES = ("inputs", "goldens")
_INDEX = "index.json"
_CODES = {name: code for code, name in DTYPES.items()}
_MAKERS = (__file__, comparison.__file__, quantities.__file__)


class PackedSample(Frozen):
    """Where one sample lies in a pack."""

    input_offset: int
    input_count: int
    golden_offset: int
    golden_count: int
    shape: int  # the same for those of a model's samples whose inputs have the same shapes


class PackedShapes(Frozen):
    """Where the first model's new shapes lie among the inputs. program/plan.h has these names."""

    spare_inputs: int
    spare_count: int
    new_shapes: int
    new_shape_count: int


class PackIndex(Frozen):
    samples: tuple[PackedSample, ...]
    new_shapes: PackedShapes | None = None


def pack(workloads: Sequence[Workload], arithmetic: Arithmetic, folder: Path) -> PackIndex:
    """Write the `FILES` for all the samples into `folder`. Gives where each lies in them."""
    packed = []
    with (folder / "inputs").open("wb") as inputs, (folder / "goldens").open("wb") as goldens:
        goldens.write(bytes(ALIGNMENT))  # an empty file cannot be mapped
        inputs.write(bytes(ALIGNMENT))
        for workload in workloads:
            expected = goldens_of(workload)
            allowed = allowances(expected, workload.tolerance, arithmetic)
            shapes: dict[object, int] = {}
            for sample, right, limits in zip(workload.samples, expected, allowed, strict=True):
                arrays = {name: np.load(path) for name, path in sample.inputs.items()}
                shape = tuple(each.shape for each in arrays.values())
                packed.append(
                    PackedSample(
                        input_offset=inputs.tell(),
                        input_count=len(arrays),
                        golden_offset=goldens.tell(),
                        golden_count=len(right),
                        shape=shapes.setdefault(shape, len(shapes)),
                    )
                )
                inputs.writelines(encode(array, name) for name, array in arrays.items())
                goldens.writelines(map(encode, (*right, *map(_as_the_agent_reads, limits, right))))
        return PackIndex(samples=packed, new_shapes=_pack_new_shapes(workloads[0], inputs))


def _pack_new_shapes(workload: Workload, file: BinaryIO) -> PackedShapes | None:
    """Inputs of the first shapes, which are the largest, and then a table of all."""
    if not workload.new_shapes:
        return None
    stream, spare = json.loads(workload.new_shapes.read_bytes()), file.tell()
    for (name, path), shape in zip(workload.samples[0].inputs.items(), stream[0], strict=True):
        file.write(encode(np.resize(np.load(path), shape), name))
    table = file.tell()
    file.write(np.array([_padded(shape) for each in stream for shape in each], "<i8").tobytes())
    return PackedShapes(
        spare_inputs=spare,
        spare_count=len(stream[0]),
        new_shapes=table,
        new_shape_count=len(stream),
    )


def _padded(shape: Sequence[int]) -> tuple[int, ...]:
    return (*shape, *(0,) * (8 - len(shape)))


def cached_pack(workloads: Sequence[Workload], arithmetic: Arithmetic) -> tuple[Path, PackIndex]:
    """A folder of the cache that holds the pack."""

    def make(folder: Path) -> None:
        (folder / _INDEX).write_text(pack(workloads, arithmetic, folder).model_dump_json())

    def content(workload: Workload) -> list[object]:
        return [
            (
                [(name, file_digest(path)) for name, path in sample.inputs.items()],
                [file_digest(path) for path in sample.goldens],
            )
            for sample in workload.samples
        ]

    makers = [file_digest(Path(each)) for each in _MAKERS]
    stream = workloads[0].new_shapes and file_digest(workloads[0].new_shapes)
    key = (makers, arithmetic, stream, [(each.tolerance, content(each)) for each in workloads])
    folder = cached("tensors", "samples", key, make)
    return folder, PackIndex.model_validate_json((folder / _INDEX).read_bytes())


def goldens_of(workload: Workload) -> list[list[np.ndarray]]:
    return [[np.load(path) for path in sample.goldens] for sample in workload.samples]


def _as_the_agent_reads(allowed: np.ndarray, golden: np.ndarray) -> np.ndarray:
    """A float64 if it is the same for every element, or else float32s: the least, and each."""
    if not allowed.size or allowed.min() == allowed.max():
        return np.asarray(allowed.max(initial=0), np.float64)
    if allowed.max() > np.finfo(np.float32).max:
        return np.asarray(allowed.max(), np.float64)
    each = np.broadcast_to(allowed, golden.shape).reshape(-1)
    return np.concatenate([[allowed.min()], each], dtype=np.float32)


def encode(array: np.ndarray, name: str = "") -> bytes:
    if array.dtype.name not in _CODES or array.ndim > 8:
        raise NotApplicableError(
            f"{name or 'an output'} is {describe(array)}; workers take numbers, in up to 8 axes"
        )
    label = name.encode()
    data = aligned(RECORD.size + len(label) + 1)
    size = data + aligned(array.nbytes)
    code = _CODES[array.dtype.name]
    head = RECORD.pack(code, array.ndim, data, size, *_padded(array.shape)) + label
    content = array.astype(array.dtype.name, copy=False).tobytes()  # in this machine's byte order
    return (head.ljust(data, b"\0") + content).ljust(size, b"\0")


def decode(content: bytes, offset: int, count: int) -> list[np.ndarray]:
    """A tensor of a type that the protocol does not have comes out empty."""
    arrays = []
    for _ in range(count):
        code, rank, data, size, *shape = RECORD.unpack_from(content, offset)
        try:
            arrays.append(np.ndarray(shape[:rank], DTYPES[code], content, offset + data))
        except (KeyError, TypeError, ValueError):
            arrays.append(np.empty(0, np.uint8))
        offset += size
    return arrays
