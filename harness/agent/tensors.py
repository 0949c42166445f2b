"""Tensors as the agent and the workers map them: a record, a name and the data, each aligned."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from harness.agent.shell.harness_worker import ALIGNMENT, DTYPES, RECORD, aligned
from harness.core.cache import cached
from harness.core.data import Frozen
from harness.core.digest import file_digest
from harness.core.errors import NotApplicableError
from harness.core.tolerance import Tolerance
from harness.core.workload import Workload

_CODES = {name: code for code, name in DTYPES.items()}
_LAYOUT = 1  # raise it when what `pack` writes changes


class Entry(Frozen):
    """Where one sample lies in a pack."""

    input_offset: int
    input_count: int
    golden_offset: int
    tolerances: tuple[float, ...]  # one for each golden


class Index(Frozen):
    entries: tuple[Entry, ...]


def pack(workloads: Sequence[Workload]) -> tuple[dict[str, Path], Index]:
    """The files `inputs` and `goldens` for all the samples, and where each lies in them."""
    samples = [(sample, each.tolerance) for each in workloads for sample in each.samples]

    def make(folder: Path) -> None:
        entries = []
        with (folder / "inputs").open("wb") as inputs, (folder / "goldens").open("wb") as goldens:
            goldens.write(bytes(ALIGNMENT))  # an empty file cannot be mapped
            inputs.write(bytes(ALIGNMENT))
            for sample, tolerance in samples:
                expected = [np.load(path) for path in sample.goldens]
                entries.append(
                    Entry(
                        input_offset=inputs.tell(),
                        input_count=len(sample.inputs),
                        golden_offset=goldens.tell(),
                        tolerances=tuple(allowed_error(each, tolerance) for each in expected),
                    )
                )
                inputs.writelines(encode(np.load(p), name) for name, p in sample.inputs.items())
                goldens.writelines(map(encode, expected))
        (folder / "index.json").write_text(Index(entries=tuple(entries)).model_dump_json())

    key = [
        (
            [(name, file_digest(path)) for name, path in sample.inputs.items()],
            [file_digest(path) for path in sample.goldens],
            tolerance,
        )
        for sample, tolerance in samples
    ]
    folder = cached("tensors", "samples", (_LAYOUT, key), make)
    index = Index.model_validate_json((folder / "index.json").read_bytes())
    return {name: folder / name for name in ("inputs", "goldens")}, index


def allowed_error(golden: np.ndarray, tolerance: Tolerance) -> float:
    """Integers are indices and counts, where a share of the largest one means nothing."""
    if golden.dtype.kind != "f":
        return tolerance.absolute
    largest = float(np.abs(golden[np.isfinite(golden)]).max(initial=0))
    return tolerance.absolute + tolerance.relative * largest


def encode(array: np.ndarray, name: str = "") -> bytes:
    if array.dtype.name not in _CODES or array.ndim > 8:
        raise NotApplicableError(
            f"{name or 'an output'} is {describe(array)}; workers take numbers, in up to 8 axes"
        )
    label = name.encode()
    data = aligned(RECORD.size + len(label) + 1)
    size = data + aligned(array.nbytes)
    shape = array.shape + (0,) * (8 - array.ndim)
    head = RECORD.pack(_CODES[array.dtype.name], array.ndim, data, size, *shape) + label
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


def describe(array: np.ndarray) -> str:
    return f"{array.dtype}{list(array.shape)}"


def difference(
    outputs: Sequence[np.ndarray], goldens: Sequence[np.ndarray], tolerance: Tolerance
) -> str | None:
    """In words, the first way in which an answer is wrong."""
    if len(outputs) != len(goldens):
        return f"it has {len(outputs)} outputs, not {len(goldens)}"
    for number, (got, golden) in enumerate(zip(outputs, goldens, strict=True)):
        if (got.dtype.name, got.shape) != (golden.dtype.name, golden.shape):
            return f"output {number} is {describe(got)}, not {describe(golden)}"
        allowed = allowed_error(golden, tolerance)
        with np.errstate(invalid="ignore"):
            errors = np.where(got == golden, 0, np.abs(got.astype(float) - golden))
        if count := np.count_nonzero(~(errors <= allowed)):
            worst = np.unravel_index(np.argmax(errors), got.shape)  # NaN counts as the largest
            extent = f"{count} of {got.size} elements are" if got.any() else "it is all zeros, and"
            return (
                f"output {number} has {got[worst].item():.6g} at {list(map(int, worst))}, "
                f"not {golden[worst].item():.6g}; {extent} off by more than {allowed:.2g}"
            )
    return None
