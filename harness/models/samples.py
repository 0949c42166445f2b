"""Samples in memory: drawn from a seed, or read from the user's files."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from harness.core.errors import UsageError, unknown_name
from harness.core.model import Input, InputValue, Model, SampleFiles, Task
from harness.core.workload import Sample
from harness.models import arrays, drawing, pictures
from harness.models.references.base import Array
from harness.models.shapes import MOST_ELEMENTS, TALLEST_LINE, Shapes, fits, spell

_LENGTHS = (None, 12, 8, None, 5, 10)  # of successive lines; None fills the width
_WIDTH_STEP = 64  # each width costs a predictor, so long lines share a few
_WIDEST_LINE = 3200


@dataclass(frozen=True, eq=False)
class SampleArrays:
    name: str
    inputs: dict[str, Array]
    goldens: tuple[Array, ...] = ()  # the user's
    label: str | None = None
    answer: tuple[Array, ...] = ()  # the first reference's
    is_seeded: bool = False
    is_edge: bool = False

    @property
    def shapes(self) -> Shapes:
        return {name: x.shape for name, x in self.inputs.items()}


def seeded(
    model: Model, inputs: Sequence[Input], shapes: Shapes, seed: int, index: int
) -> SampleArrays:
    """Text for inputs that look like pictures, since detectors find nothing in noise."""
    rng = np.random.default_rng((seed, index))
    feed, label = {}, None
    for each in inputs:
        shape, kind = shapes[each.name], np.dtype(each.dtype).kind
        if math.prod(shape) > MOST_ELEMENTS:
            raise UsageError(
                f"{spell({each.name: shape})} is too large a sample. Use a smaller one."
            )
        if each.name in model.values:
            feed[each.name] = _given(model.values[each.name], each, shape, rng)
            continue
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
    return SampleArrays(f"seeded-{index}", feed, label=label, is_seeded=True)


def _noise(rng: np.random.Generator, shape: Sequence[int], dtype: str) -> Array:
    if np.dtype(dtype).kind == "f":
        return np.asarray(rng.standard_normal(shape), dtype)
    # Wide integers are usually indices or masks, and only 0 and 1 are valid in all of those.
    return np.asarray(rng.integers(128 if "int8" in dtype else 2, size=shape), dtype)


def _given(
    value: InputValue, declared: Input, shape: tuple[int, ...], rng: np.random.Generator
) -> Array:
    what = f'the value of "{declared.name}"'
    numbers = arrays.converted(np.asarray(value.range or value.numbers), declared.dtype, what)
    if value.range and numbers.dtype.kind == "f":
        return np.asarray(rng.uniform(*value.range, size=shape), numbers.dtype)
    if value.range:
        return np.asarray(rng.integers(numbers[0], numbers[1], shape, numbers.dtype, endpoint=True))
    if numbers.size == math.prod(shape):
        return numbers.reshape(shape)
    if numbers.size != 1 and (numbers.size,) != shape[-1:]:
        raise UsageError(
            f"{what} has {numbers.size} numbers, which do not fill {spell({declared.name: shape})}."
            " Give one number, one for each element, or a range such as 0..999."
        )
    return np.broadcast_to(numbers, shape).copy()


def named_files(model: Model, inputs: Sequence[Input], files: SampleFiles) -> dict[str, Path]:
    """The sample's files by input, in the model's order. An input with a value needs none."""
    names = [each.name for each in inputs]
    needed = [name for name in names if name not in model.values]
    given = {(needed or names)[0]: files.input} if files.input else files.inputs
    where = f"{model.name}: the sample {next(iter(given.values()))}"
    if strangers := [name for name in given if name not in names]:
        raise UsageError(f"{where} has an {unknown_name('input', strangers[0], names)}")
    if not given.keys() >= set(needed):
        wanted = ", ".join(f"{name}: FILE" for name in needed)
        raise UsageError(
            f"{where} needs a file for each input. Write inputs: {{{wanted}}} in a catalog, "
            "or --input NAME=FILE for each; or give the others a value with --input-value."
        )
    return {name: given[name] for name in names if name in given}


def from_files(
    model: Model, inputs: Sequence[Input], files: SampleFiles, usual: Shapes, *, widen: bool = False
) -> SampleArrays:
    """Arrays stay as they are; pictures are brought to the usual shape.

    With `widen`, a line of text that is too long for that shape widens it, if the model allows.
    """
    paths = named_files(model, inputs, files)
    feed = {}
    for each in inputs:
        path, shape = paths.get(each.name), usual[each.name]
        if path is None:
            feed[each.name] = _given(model.values[each.name], each, shape, np.random.default_rng(0))
        elif arrays.is_array(path):
            feed[each.name] = load_input(path, each)
        else:
            feed[each.name] = _picture(model, path, each, shape, widen=widen)
    goldens = tuple(map(arrays.load_golden, files.goldens))
    return SampleArrays(next(iter(paths.values())).name, feed, goldens, files.label)


def load_input(path: Path, declared: Input) -> Array:
    x = arrays.load(path)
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
    return arrays.converted(x, declared.dtype, f'{path}, for the input "{declared.name}",')


def _picture(
    model: Model, path: Path, declared: Input, shape: tuple[int, ...], *, widen: bool
) -> Array:
    image, axes = pictures.load(path), pictures.layout(shape)
    if axes is None or declared.dtype == "bool":
        raise UsageError(
            f"{path} is a picture, but {spell({declared.name: shape})} is not a picture's shape. "
            "Give a .npy file."
        )
    height, width = shape[axes.height], shape[axes.width]
    is_text = model.task == Task.TEXT
    natural = pictures.width_at(image, height)
    if widen and is_text and natural > width and declared.shape and not declared.shape[axes.width]:
        width = max(width, min(math.ceil(natural / _WIDTH_STEP) * _WIDTH_STEP, _WIDEST_LINE))
        shape = (*shape[: axes.width], width, *shape[axes.width + 1 :])
    if model.pixels.crop:
        image = pictures.middle(image, width / height, model.pixels.crop)
    image = pictures.fit(image, height, width, keep_aspect=is_text)
    return pictures.tensor([image] * shape[0], shape, declared.dtype, model.pixels)


def save_sample(sample: SampleArrays, folder: Path) -> Sample:
    folder.mkdir()
    inputs = [folder / f"input-{index}.npy" for index in range(len(sample.inputs))]
    goldens = [folder / f"golden-{index}.npy" for index in range(len(sample.goldens))]
    tensors = (*sample.inputs.values(), *sample.goldens)
    for path, array in zip(inputs + goldens, tensors, strict=True):
        np.save(path, np.asarray(array, order="C"))
    return Sample(
        name=sample.name,
        inputs=dict(zip(sample.inputs, inputs, strict=True)),
        goldens=tuple(goldens),
        label=sample.label,
        is_edge=sample.is_edge,
    )
