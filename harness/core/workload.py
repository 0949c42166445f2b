"""The samples that a model is tested on, their goldens, and what a device made of them."""

from pathlib import Path

from harness.core.accuracy import LabelledSet
from harness.core.data import Choice, FilePath, Frozen
from harness.core.layout import Layout
from harness.core.tolerance import Tolerance

FEWEST_NEW_SHAPES = 48  # from fewer, no trend can be told


class GoldenKind(Choice):
    """What a case's outputs were compared with."""

    INDEPENDENT = "independent"  # the user's files, or other code than the kernels under test
    SELF = "self"  # the runtime under test: a quiet run, or one with its optimiser off
    NONE = "none"  # nothing


class Sample(Frozen):
    """One input and the outputs that it should give, as `.npy` files."""

    name: str
    inputs: dict[str, FilePath]  # in the model's order
    goldens: tuple[FilePath, ...] = ()  # empty where only a quiet run can give them
    label: str | None = None
    picture: FilePath | None = None  # a small PNG for the report
    is_edge: bool = False  # a blank page or the like, which says nothing of a task's accuracy


class Spread(Frozen):
    """The errors that one quantity of an output may have, over all samples."""

    rms: float
    peak: float


class Workload(Frozen):
    samples: tuple[Sample, ...]
    golden_source: str | None  # "user files", "reference, confirmed by ..."; None: no goldens
    golden_kind: GoldenKind = GoldenKind.NONE
    taken_by: str | None = None  # a reference that ran every sample
    sha256: str = ""  # of all that the case is fed and judged by, apart from its tolerances
    tolerance: Tolerance
    precision: str | None = None  # of the model's file, where that tells
    has_exact_goldens: bool = False  # that precision is only how its weights are stored
    rounding: dict[str, Spread] = {}  # by quantity, for a quantised file that gave its own goldens
    layout: Layout = Layout()  # of the samples and goldens, against the source's
    labelled: LabelledSet | None = None  # what the accuracy case runs, in place of `samples`
    transient: bool = False  # one of its batches, which neither host nor device should keep
    warnings: tuple[str, ...] = ()
    only_shape: str | None = None  # where other shapes were asked for, and none was found
    new_shapes: FilePath | None = None  # a JSON list, with a shape for each input in each entry
    labels: FilePath | None = None  # a JSON list that names each class


class Reading(Frozen):
    """What a device made of one sample, in words: the text it read, the class it chose."""

    sample: str
    expected: str
    got: str
    picture: Path | None = None
    golden: str | None = None  # the golden's reading, where `expected` is the user's label


class Accuracy(Frozen):
    """A task's own measure of agreement with the golden, for outputs that are not bit-close."""

    measure: str  # "decoded text", "mask overlap", "top-1 agreement"
    score: float
    required: float
    max_error: float
    passed: bool
    reason: str = ""  # why it did not pass
