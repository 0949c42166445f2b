"""Samples in memory: drawn from a seed, or read from the user's files."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from harness.core.errors import UsageError, unknown_name
from harness.core.model import Input, Model, SampleFiles, Task
from harness.models import drawing, pictures
from harness.models.oracle import Array
from harness.models.shapes import MOST_ELEMENTS, TALLEST_LINE, Shapes, fits, spell

_LENGTHS = (None, 12, 8, None, 5, 10)  # of successive lines; None fills the width


@dataclass(frozen=True, eq=False)
class Draft:
    name: str
    inputs: dict[str, Array]
    goldens: tuple[Array, ...] = ()
    label: str | None = None

    @property
    def shapes(self) -> Shapes:
        return {name: x.shape for name, x in self.inputs.items()}


def seeded(model: Model, inputs: Sequence[Input], shapes: Shapes, seed: int, index: int) -> Draft:
    """Text for inputs that look like pictures, since detectors find nothing in noise."""
    rng = np.random.default_rng((seed, index))
    feed, label = {}, None
    for each in inputs:
        shape, kind = shapes[each.name], np.dtype(each.dtype).kind
        if math.prod(shape) > MOST_ELEMENTS:
            raise UsageError(
                f"{spell({each.name: shape})} is too large a sample. Use a smaller one."
            )
        axes = pictures.layout(shape)
        if axes is None or (kind != "f" and each.dtype != "uint8"):
            feed[each.name] = _noise(rng, shape, each.dtype)
            continue
        height, width = shape[axes.height], shape[axes.width]
        if model.task == Task.TEXT or height <= min(TALLEST_LINE, width / 2):
            length = _LENGTHS[index % len(_LENGTHS)]
            lines = [drawing.line(rng, height, width, length) for _ in range(shape[0])]
            images = [image for image, _ in lines]
            label = " | ".join(text for _, text in lines) if model.task == Task.TEXT else None
        else:
            images = [drawing.page(rng, height, width) for _ in range(shape[0])]
        feed[each.name] = pictures.tensor(images, shape, each.dtype, model.pixels)
    return Draft(f"seeded-{index}", feed, label=label)


def _noise(rng: np.random.Generator, shape: Sequence[int], dtype: str) -> Array:
    if np.dtype(dtype).kind == "f":
        return np.asarray(rng.standard_normal(shape), dtype)
    # Wide integers are usually indices or masks, and only 0 and 1 are valid in all of those.
    return np.asarray(rng.integers(128 if "int8" in dtype else 2, size=shape), dtype)


def named_files(model: Model, inputs: Sequence[Input], files: SampleFiles) -> dict[str, Path]:
    """The sample's file for each input, in the model's order."""
    names = [each.name for each in inputs]
    given = {names[0]: files.input} if files.input else files.inputs
    where = f"{model.name}: the sample {next(iter(given.values()))}"
    if strangers := [name for name in given if name not in names]:
        raise UsageError(f"{where} has an {unknown_name('input', strangers[0], names)}")
    if len(given) < len(names):
        wanted = ", ".join(f"{name}: FILE" for name in names)
        raise UsageError(
            f"{where} needs a file for each input. Write inputs: {{{wanted}}} in a catalog, "
            "or --input NAME=FILE for each."
        )
    return {name: given[name] for name in names}


def is_array(path: Path) -> bool:
    return path.suffix.lower() == ".npy"


def from_files(model: Model, inputs: Sequence[Input], files: SampleFiles, usual: Shapes) -> Draft:
    """Arrays stay as they are; pictures are brought to the usual shape."""
    paths = named_files(model, inputs, files)
    feed = {
        each.name: load_input(path, each)
        if is_array(path)
        else _picture(model, path, each, usual[each.name])
        for each, path in zip(inputs, paths.values(), strict=True)
    }
    goldens = tuple(map(_load_golden, files.goldens))
    return Draft(paths[inputs[0].name].name, feed, goldens, files.label)


def load_input(path: Path, declared: Input) -> Array:
    x = load_array(path)
    if not fits(declared, x.shape) and fits(declared, (1, *x.shape)):
        x = x[None]
    if not fits(declared, x.shape):
        raise UsageError(
            f"{path} holds {spell({declared.name: x.shape})}, but the model takes "
            f"{spell({declared.name: declared.shape or ()})}."
        )
    if x.dtype.kind != np.dtype(declared.dtype).kind:
        raise UsageError(
            f'{path} holds {x.dtype.name}, but the input "{declared.name}" takes {declared.dtype}. '
            "Save it as the model gets it, after any normalisation."
        )
    return np.asarray(x, declared.dtype, order="C")


def load_array(path: Path) -> Array:
    """With numpy's default of float64 narrowed, and in this machine's byte order."""
    try:
        with path.open("rb") as file:
            x: Array = np.lib.format.read_array(file)
    except (OSError, ValueError, MemoryError) as error:
        raise UsageError(f"cannot read {path} ({error}). Write it with numpy.save.") from None
    if x.dtype.kind not in "biuf" or not x.size:
        raise UsageError(f"{path} holds no numbers ({x.dtype}, shape {x.shape}).")
    return np.asarray(x, "float32" if x.dtype.name == "float64" else x.dtype.name, order="C")


def _load_golden(path: Path) -> Array:
    golden = load_array(path)
    if not np.isfinite(golden).all():
        raise UsageError(f"the golden {path} holds NaN or infinity, which no output can match.")
    return golden


def _picture(model: Model, path: Path, declared: Input, shape: tuple[int, ...]) -> Array:
    image, axes = pictures.load(path), pictures.layout(shape)
    if axes is None:
        raise UsageError(
            f"{path} is a picture, but {spell({declared.name: shape})} is not a picture's shape. "
            "Give a .npy file."
        )
    size = shape[axes.height], shape[axes.width]
    image = pictures.fit(image, *size, keep_aspect=model.task == Task.TEXT)
    return pictures.tensor([image] * shape[0], shape, declared.dtype, model.pixels)
