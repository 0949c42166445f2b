"""The shapes to try: a model's usual ones, and others along its dynamic axes."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest

from harness.core.errors import UsageError, unknown_name
from harness.core.model import Input
from harness.models import pictures

Shapes = dict[str, tuple[int, ...]]
Axes = frozenset[tuple[str, int]]

MOST_ELEMENTS = 1 << 28
TALLEST_LINE = 64
MULTIPLES = (1, 8, 32)  # strided networks often take only round sizes

# Guesses for open axes: a picture's height, and any other axis but the batch.
_GUESSES = ((224, 16), (48, 32), (32, 64))
_STATEFUL_GUESSES = ((224, 512), (224, 16))
_LINE_WIDTH = 320
_FACTORS = (0.5, 1.5, 0.3, 0.8, 1.2, 2.0)
_SMALL_SIZES = (1, 2, 4, 8, 16, 32, 64)
_LINE_ASPECT = 3  # a picture this much wider than high is a line of text


def spell(shapes: Mapping[str, Sequence[int | None]]) -> str:
    """As `--input-shape` takes them."""
    return " ".join(
        f"{name}={','.join('?' if size is None else str(size) for size in shape) or '()'}"
        for name, shape in shapes.items()
    )


def fits(declared: Input, shape: Sequence[int]) -> bool:
    return declared.shape is None or (
        len(shape) == len(declared.shape)
        and all(size in (None, given) for size, given in zip(declared.shape, shape, strict=True))
    )


def check(model: str, inputs: Sequence[Input], shapes: Mapping[str, Sequence[int]]) -> None:
    by_name = {each.name: each for each in inputs}
    for name, shape in shapes.items():
        if name not in by_name:
            raise UsageError(f"{model}: {unknown_name('input', name, by_name)}")
        if not fits(by_name[name], shape):
            raise UsageError(
                f"{model} cannot take {spell({name: shape})}: it declares "
                f"{spell({name: by_name[name].shape or ()})}, where only a ? may be chosen."
            )


def guesses(model: str, inputs: Sequence[Input], given: Shapes) -> list[Shapes]:
    """Complete sets of shapes that agree with `given`, likeliest first."""
    found: list[Shapes] = []
    batch = next((shape[0] for shape in given.values() if shape), 1)
    # A recurrent state has its batch after its layers, and sound comes in long frames.
    stateful = [(height, other, batch) for height, other in _STATEFUL_GUESSES]
    for sizes in [*((height, other, other) for height, other in _GUESSES), *stateful]:
        shapes = {it.name: given.get(it.name) or _guess(model, it, *sizes) for it in inputs}
        if shapes not in found:
            found.append(shapes)
    return found


def _guess(model: str, declared: Input, height: int, other: int, inner: int) -> tuple[int, ...]:
    if declared.shape is None:
        raise UsageError(
            f"{model} does not say what shape its input has. "
            f"Give it, like --input-shape {declared.name}=1,3,48,320."
        )
    sizes = dict.fromkeys(range(1, len(declared.shape) - 1), inner) | {0: 1}
    if axes := pictures.layout(declared.shape):
        height = declared.shape[axes.height] or height
        width = _LINE_WIDTH if height <= TALLEST_LINE else height
        sizes |= {axes.channels: 3, axes.height: height, axes.width: width}
    return tuple(size or sizes.get(axis, other) for axis, size in enumerate(declared.shape))


def variations(inputs: Sequence[Input], usual: Shapes) -> Iterator[list[Shapes]]:
    """Shapes around `usual`. Each list is one change, as alternatives that get ever rounder."""
    groups = dynamic_axes(inputs, usual)
    if len(sides := beyond_batch(groups)) > 1:  # some models take only square pictures
        groups.append(frozenset().union(*sides))
    changes = [[(axes, factor) for factor in _factors(axes, usual)] for axes in groups]
    for turn in zip_longest(*changes):
        for axes, factor in filter(None, turn):
            yield [_scaled(usual, axes, factor, multiple) for multiple in _multiples(axes, usual)]


def smallest(inputs: Sequence[Input], usual: Shapes) -> Iterator[Shapes]:
    """Shapes below `usual` in all their dynamic axes, rising until a model should take one."""
    axes = frozenset().union(*dynamic_axes(inputs, usual))
    with_pictures = [name for name, shape in usual.items() if pictures.layout(shape)]
    for most in _SMALL_SIZES:
        found = {
            name: tuple(min(n, most) if (name, at) in axes else n for at, n in enumerate(shape))
            for name, shape in usual.items()
        }
        # No app has a picture of a pixel or two.
        if found != usual and all(pictures.layout(found[name]) for name in with_pictures):
            yield found


def dynamic_axes(inputs: Sequence[Input], usual: Shapes) -> list[Axes]:
    """Axes of one size vary together if they have the same place or the same name."""
    groups: list[tuple[set[tuple[str, int]], Axes]] = []
    for each in inputs:
        shape = usual[each.name]
        picture = pictures.layout(shape)
        # A recogniser is made for one height, whatever its file declares.
        line = picture and shape[picture.width] >= _LINE_ASPECT * shape[picture.height]
        for axis, size in enumerate(each.shape or ()):
            if size is not None or (picture and line and axis == picture.height):
                continue
            # A recurrent state has its batch after its layers.
            is_batch = axis == 1 and shape[1] == 1 and each.shape and each.shape[0]
            names = filter(None, each.axis_names[axis : axis + 1])
            marks = {(mark, shape[axis]) for mark in (str(0 if is_batch else axis), *names)}
            alike = [group for group in groups if group[0] & marks]
            axes = frozenset({(each.name, axis)}).union(*(group[1] for group in alike))
            groups = [group for group in groups if group not in alike]
            groups.append((marks.union(*(group[0] for group in alike)), axes))
    found = [axes for _, axes in groups]
    return sorted(found, key=lambda it: (min(n for _, n in it), least(it, usual)), reverse=True)


def beyond_batch(groups: Sequence[Axes]) -> list[Axes]:
    return [axes for axes in groups if all(axis for _, axis in axes)]


def least(axes: Axes, usual: Shapes) -> int:
    return min(usual[name][axis] for name, axis in axes)


def _factors(axes: Axes, usual: Shapes) -> Sequence[float]:
    return (2, 3) if least(axes, usual) == 1 else _FACTORS


def _multiples(axes: Axes, usual: Shapes) -> list[int]:
    return [multiple for multiple in MULTIPLES if multiple <= least(axes, usual)]


def _scaled(usual: Shapes, axes: Axes, factor: float, multiple: int) -> Shapes:
    def size(old: int) -> int:
        new = max(1, round(old * factor / multiple)) * multiple
        # An odd size reaches the tails of vector loops, which round sizes never do.
        return new | 1 if multiple == 1 and old > max(MULTIPLES) else new

    return {
        name: tuple(size(old) if (name, axis) in axes else old for axis, old in enumerate(shape))
        for name, shape in usual.items()
    }
