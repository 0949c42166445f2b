"""The samples that a model is tested on, their goldens, and what a device made of them."""

from pathlib import Path

from harness.core.data import Choice, FilePath, Frozen
from harness.core.tolerance import Tolerance


class GoldenKind(Choice):
    """What a case's outputs were compared with."""

    INDEPENDENT = "independent"  # the user's files, or other code than the kernels under test
    SELF = "self"  # a quiet run of the runtime under test
    NONE = "none"  # nothing


class Sample(Frozen):
    """One input and the outputs that it should give, as `.npy` files."""

    name: str
    inputs: dict[str, FilePath]  # in the model's order
    goldens: tuple[FilePath, ...] = ()  # empty where only a quiet run can give them
    label: str | None = None
    picture: FilePath | None = None  # a small PNG for the report


class Workload(Frozen):
    samples: tuple[Sample, ...]
    golden_source: str | None  # "user files", "onnxruntime@1.32.0", "reference"; None: no goldens
    tolerance: Tolerance
    warnings: tuple[str, ...] = ()
    labels: FilePath | None = None  # a JSON list that names each class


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
    reason: str = ""  # why it did not pass
