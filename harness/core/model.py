"""A model as the catalog names it, its files, and the samples that it is tested on."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from harness.core.data import Choice, FilePath, Frozen, Shape
from harness.core.errors import UsageError

MAX_BYTES = 2 << 30  # protobuf's own limit, and so that of an ONNX model in one file


class Format(Choice):
    ONNX = "onnx"
    PDMODEL = "pdmodel"
    PADDLE_JSON = "paddle-json"
    ARTIFACT = "artifact"  # already converted, or opaque to the harness


class Task(Choice):
    """What a model's first output means."""

    TEXT = "text"  # [batch, steps, classes] for CTC; class 0 is the blank
    MASK = "mask"  # a probability for each pixel
    CLASSIFICATION = "classification"  # [batch, classes]


Margin = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Tolerance(Frozen):
    """An element may differ by `absolute` plus `relative` times the golden's largest magnitude."""

    absolute: Margin = 1e-5
    relative: Margin = 1e-3


class QuantisedTolerance(Frozen):
    """What is asked of a quantised model, whose outputs are not close element by element."""

    agreement: Annotated[float, Field(ge=0, le=1)] = 0.85  # the least on the task's measure
    error: Margin = 0.35  # the most that an output's RMS error may be, over the golden's RMS
    threshold: float = 0.3  # a mask is the pixels above this


class Pixels(Frozen):
    """How a picture becomes a float tensor: (value / 255 - mean) / std, for each channel."""

    mean: tuple[float, float, float] = (0.5, 0.5, 0.5)
    std: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (0.5, 0.5, 0.5)
    bgr: bool = False


class Export(Frozen):
    """One way to get the model's files."""

    path: FilePath | None = None  # a file or a folder
    hub: str | None = None  # a Hugging Face repository, with `files`
    script: FilePath | None = None  # writes the model into the folder that is its argument
    builtin: Literal["ocr_rec", "shufflenet_v2"] | None = None

    format: Format | None = None  # None: told from the files, or from the export's name
    files: tuple[str, ...] = ()  # the model's own comes first
    revision: str | None = None
    sha256: dict[str, str] = {}  # of `files`, by name
    packages: tuple[str, ...] = ()  # pip requirements of the script's environment
    env: dict[str, str] = {}
    needs: tuple[FilePath, ...] = ()  # files or folders that the script reads

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: object) -> object:
        return {"path": value} if isinstance(value, str | Path) else value

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if sum(map(bool, (self.path, self.hub, self.script, self.builtin))) != 1:
            raise ValueError("give exactly one of path, hub, script and builtin")
        if bool(self.hub) != bool(self.files):
            raise ValueError("hub and files go together, such as files: [model.onnx]")
        if strangers := self.sha256.keys() - set(self.files):
            raise ValueError(f"sha256 names {min(strangers)}, which is not among the files")
        return self


class SampleFiles(Frozen):
    """A sample of the user's: `.npy` files or pictures."""

    input: FilePath | None = None  # for a model with one input; a folder is a sample a file
    inputs: dict[str, FilePath] = {}
    goldens: tuple[FilePath, ...] = ()  # a `.npy` file for each output
    label: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: object) -> object:
        return {"input": value} if isinstance(value, str | Path) else value

    @model_validator(mode="after")
    def _has_inputs(self) -> Self:
        if bool(self.input) == bool(self.inputs):
            raise ValueError("give either input: FILE or inputs: {NAME: FILE, ...}")
        return self


class Model(Frozen):
    """One catalog entry, with absolute paths: enough to get the model again anywhere."""

    name: str
    description: str = ""
    exports: dict[str, Export] = {}  # the first that a converter reads is its default
    shapes: dict[str, Shape] = {}
    samples: tuple[SampleFiles, ...] = ()
    pixels: Pixels = Pixels()
    task: Task | None = None
    labels: FilePath | None = None  # a class or a character a line
    tolerance: Tolerance = Tolerance()
    quantised: QuantisedTolerance = QuantisedTolerance()


class Source(Frozen):
    """One export of a model, on disk."""

    export: str  # "onnx", "paddle@2.6"
    format: Format
    path: Path
    params: Path | None = None
    sha256: str


class Input(Frozen):
    """An input as a model's file declares it."""

    name: str
    dtype: str = "float32"
    shape: tuple[int | None, ...] | None = None  # None for a dynamic axis, or for an unknown rank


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


def check_size(path: Path, *weights: Path) -> None:
    """Refuse a model that is too large, before anything reads it into memory."""
    if (size := sum(each.stat().st_size for each in (path, *weights))) > MAX_BYTES:
        raise UsageError(
            f"{path}: the model has {size:,} bytes, and the limit is {MAX_BYTES >> 30} GiB. "
            "Split it, or quantise its weights."
        )
