"""A model as the catalog names it, and its files."""

import math
import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, FiniteFloat, field_validator, model_validator

from harness.core.data import Choice, FilePath, Frozen, Name, Shape
from harness.core.errors import UsageError
from harness.core.tolerance import QuantisedTolerance, Tolerance

MAX_BYTES = 2 << 30  # protobuf's own limit, and so that of an ONNX model in one file


class Format(Name):
    """The name of a model format. `harness/formats/` and other packages define them."""

    ONNX: ClassVar["Format"]
    PDMODEL: ClassVar["Format"]
    PADDLE_JSON: ClassVar["Format"]
    ARTIFACT: ClassVar["Format"]  # already converted, or opaque to the harness


Format.ONNX = Format("onnx")
Format.PDMODEL = Format("pdmodel")
Format.PADDLE_JSON = Format("paddle-json")
Format.ARTIFACT = Format("artifact")


class Task(Choice):
    """What a model's first output means."""

    TEXT = "text"  # [batch, steps, classes] for CTC; class 0 is the blank
    MASK = "mask"  # a probability for each pixel
    CLASSIFICATION = "classification"  # [batch, classes]


Share = Annotated[float, Field(ge=0, le=1)]
_Positive = Annotated[FiniteFloat, Field(gt=0)]


class Pixels(Frozen):
    """How a picture becomes a float tensor: (value / 255 - mean) / std, for each channel."""

    mean: tuple[FiniteFloat, FiniteFloat, FiniteFloat] = (0.5, 0.5, 0.5)
    std: tuple[_Positive, _Positive, _Positive] = (0.5, 0.5, 0.5)
    bgr: bool = False
    crop: Annotated[float, Field(gt=0, le=1)] | None = None  # the share kept around the centre

    @field_validator("mean", "std", mode="before")
    @classmethod
    def _for_each_channel(cls, value: object) -> object:
        each = value.split(",") if isinstance(value, str) else value
        listed = [*each] if isinstance(each, list | tuple) else [each]
        if len(listed) not in (1, 3):
            raise ValueError("give one number, or one for each of the three channels")
        return listed * (3 // len(listed))


class InputValue(Frozen):
    """What an input holds in place of seeded values: `16000`, `640,480` or `0..999`."""

    numbers: tuple[int | float, ...] = ()  # one for all its elements, or one for each
    range: tuple[int | float, int | float] | None = None  # drawn evenly, with both ends

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, value: object) -> object:
        if isinstance(value, dict):
            return value
        if isinstance(value, str) and ".." in value:
            return {"range": [*map(_number, value.split("..", 1))]}
        each = value.strip("[] ").split(",") if isinstance(value, str) else value
        return {"numbers": [*map(_number, each if isinstance(each, list | tuple) else [each])]}

    @model_validator(mode="after")
    def _is_one_or_the_other(self) -> Self:
        if bool(self.numbers) == bool(self.range):
            raise ValueError("give a number, a list of numbers, or a range such as 0..999")
        if self.range and not self.range[0] <= self.range[1]:
            raise ValueError("a range starts with its lower end, such as 0..999")
        return self


def _number(value: object) -> int | float:
    text = str(value).strip().lower()
    text = {"true": "1", "false": "0"}.get(text, text)
    with suppress(ValueError):
        if re.fullmatch(r"[-+]?\d{1,18}", text):
            return int(text)
        if math.isfinite(number := float(text)):
            return number
    raise ValueError(f"{value!r:.60} is not a number; write it like 16000, 640,480 or 0..999")


class AccuracyBounds(Frozen):
    """What is asked of a device on the model's labelled samples."""

    at_least: Share | None = None  # None: most labels must hold
    max_drop: Share = 0.01  # below the golden's accuracy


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
    label_file: FilePath | None = None  # lists the samples in the folder `input`

    @field_validator("label", mode="before")
    @classmethod
    def _from_class_number(cls, value: object) -> object:
        return str(value) if isinstance(value, int) else value

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: object) -> object:
        return {"input": value} if isinstance(value, str | Path) else value

    @model_validator(mode="after")
    def _has_inputs(self) -> Self:
        if bool(self.input) == bool(self.inputs):
            raise ValueError("give either input: FILE or inputs: {NAME: FILE, ...}")
        if self.label_file and not self.input:
            raise ValueError("a label_file goes with input: FOLDER")
        return self


class Model(Frozen):
    """One catalog entry, with absolute paths: enough to get the model again anywhere."""

    name: str
    description: str = ""
    exports: dict[str, Export] = {}  # the first that a converter reads is its default
    shapes: dict[str, Shape] = {}
    values: dict[str, InputValue] = {}
    samples: tuple[SampleFiles, ...] = ()
    pixels: Pixels = Pixels()
    task: Task | None = None
    labels: FilePath | None = None  # a class or a character a line
    tolerance: Tolerance = Tolerance()
    quantised: QuantisedTolerance = QuantisedTolerance()
    accuracy: AccuracyBounds = AccuracyBounds()


class Source(Frozen):
    """One export of a model, on disk."""

    export: str  # "onnx", "paddle@2.6"
    format: Format
    path: Path
    params: Path | None = None  # Paddle's weights
    companions: tuple[Path, ...] = ()  # every other file of the model, which lies beside `path`
    sha256: str


class Input(Frozen):
    """An input as a model's file declares it."""

    name: str
    dtype: str = "float32"
    shape: tuple[int | None, ...] | None = None  # None for a dynamic axis, or for an unknown rank
    axis_names: tuple[str, ...] = ()  # where the file has them; axes of one name have one size


def check_size(path: Path, *weights: Path) -> None:
    """Refuse a model that is too large, before anything reads it into memory."""
    if (size := sum(each.stat().st_size for each in (path, *weights))) > MAX_BYTES:
        raise UsageError(
            f"{path}: the model has {size:,} bytes, and the limit is {MAX_BYTES >> 30} GiB. "
            "Split it, or quantise its weights."
        )
