"""Accuracy on the user's labelled samples: the samples, and what was measured."""

from harness.core.data import FilePath, Frozen
from harness.core.figures import percent, plural
from harness.core.model import Input, Task
from harness.core.scenario import Scenario

MEASURES = {Task.TEXT: "character accuracy", Task.CLASSIFICATION: "top-1", Task.MASK: "IoU"}

ACCURACY = Scenario(
    name="accuracy",
    description="Every labelled sample is run once, and the readings are counted.",
)


class Mark(Frozen):
    """One answer, marked against its label."""

    reading: str
    errors: float  # wrong characters; 1 for a wrong class; 1 - IoU
    weight: float = 1  # the label's length, for text


class LabelledSample(Frozen):
    name: str
    files: dict[str, FilePath]  # pictures or arrays, by input
    shapes: dict[str, tuple[int, ...]]
    label: str  # the text, the classes' numbers, or polygons as PaddleOCR writes them
    mask: FilePath | None = None  # a picture, in place of polygons
    golden: Mark | None = None
    size: int  # of its inputs and outputs, in bytes


class LabelledSet(Frozen):
    """It names the user's own files: as tensors they would fill a disk."""

    samples: tuple[LabelledSample, ...]
    inputs: tuple[Input, ...]
    sha256: str  # of the files and labels


class LabelledAccuracy(Frozen):
    """The tuples have an item for each sample, in order."""

    measure: str  # "character accuracy", "top-1", "IoU"
    data: str  # the digest of the samples and labels: results with the same can be paired
    weights: tuple[float, ...]
    errors: tuple[float, ...]
    golden_errors: tuple[float, ...] = ()
    changed: int = 0  # samples that the device reads otherwise than the golden
    required: float | None = None

    @property
    def samples(self) -> int:
        return len(self.weights)

    @property
    def score(self) -> float:
        return self._score(self.errors)

    @property
    def golden_score(self) -> float | None:
        return self._score(self.golden_errors) if self.golden_errors else None

    @property
    def headline(self) -> str:
        own = (
            f"{self.measure} is {percent(self.score)} on {plural(self.samples, 'labelled sample')}"
        )
        if self.golden_score is None:
            return own
        changed = plural(self.changed, "reading")
        return f"{own}; the golden's is {percent(self.golden_score)}, and {changed} changed"

    def _score(self, errors: tuple[float, ...]) -> float:
        """Text may have more errors than characters."""
        return max(0, 1 - sum(errors) / sum(self.weights))
