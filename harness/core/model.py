"""A model as the catalog names it, and its files."""

from pathlib import Path
from typing import ClassVar, Literal, Self

from pydantic import PositiveFloat, model_validator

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
    params: Path | None = None  # Paddle's weights
    companions: tuple[Path, ...] = ()  # every other file of the model, which lies beside `path`
    sha256: str


class Input(Frozen):
    """An input as a model's file declares it."""

    name: str
    dtype: str = "float32"
    shape: tuple[int | None, ...] | None = None  # None for a dynamic axis, or for an unknown rank


def check_size(path: Path, *weights: Path) -> None:
    """Refuse a model that is too large, before anything reads it into memory."""
    if (size := sum(each.stat().st_size for each in (path, *weights))) > MAX_BYTES:
        raise UsageError(
            f"{path}: the model has {size:,} bytes, and the limit is {MAX_BYTES >> 30} GiB. "
            "Split it, or quantise its weights."
        )
