"""A model as the catalog names it, its files, and the samples that it is tested on."""

from pathlib import Path

from harness.core.data import Choice, Frozen, Shape


class Format(Choice):
    ONNX = "onnx"
    PDMODEL = "pdmodel"
    PADDLE_JSON = "paddle-json"
    ARTIFACT = "artifact"  # already converted, or opaque to the harness


class Tolerance(Frozen):
    """An element may differ by `absolute` plus `relative` times the golden's largest magnitude."""

    absolute: float = 1e-5
    relative: float = 1e-3


class Model(Frozen):
    """One catalog entry, with absolute paths: enough to get the model again anywhere."""

    name: str
    description: str = ""
    shapes: dict[str, Shape] = {}
    tolerance: Tolerance = Tolerance()


class Source(Frozen):
    """One export of a model, on disk."""

    export: str  # "onnx", "paddle@2.6"
    format: Format
    path: Path
    params: Path | None = None
    sha256: str


class Sample(Frozen):
    """One input and the outputs that it should give, as `.npy` files."""

    name: str
    inputs: dict[str, Path]  # in the model's order
    goldens: tuple[Path, ...] = ()  # empty where only a quiet run can give them
    label: str | None = None
    picture: Path | None = None  # a small PNG for the report


class Workload(Frozen):
    samples: tuple[Sample, ...]
    golden_source: str | None  # "user files", "onnxruntime@1.32.0", "reference"; None: no goldens
    tolerance: Tolerance
    warnings: tuple[str, ...] = ()


class Reading(Frozen):
    """What a device made of one sample, in words: the text it read, the class it chose."""

    sample: str
    expected: str
    got: str
    picture: Path | None = None


class Accuracy(Frozen):
    """A task's own measure of agreement with the golden, for outputs that are not bit-close."""

    measure: str  # "decoded text", "mask overlap", "top-1 agreement"
    score: float
    required: float
    max_error: float
    passed: bool
