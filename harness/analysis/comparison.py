"""How far an answer may be from its golden, and how one differs.

The host works out what each element is allowed, and the agent holds every output to that.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harness.analysis.quantities import Array, kinds, measured, scales
from harness.core.build import Arithmetic
from harness.core.tolerance import Tolerance

Outputs = Sequence[Sequence[Array]]
"""For each sample, its outputs."""

HALF_DRIFT = 0.05
"""The RMS error of a quantity that was computed in float16, over its own RMS."""

_COARSENESS = {Arithmetic.FP32: 1, Arithmetic.FP16: 10, Arithmetic.BF16: 80}  # times the tolerance
_MARGIN = 4  # a small quantity's scale is only an estimate, and a tail's errors are relative
_LOGIT_SCALE, _TAIL = 25, 1e-5  # of saturating probabilities
_MOST_FOR_LOGITS = 5  # times the relative tolerance, so that no element is allowed 1% in all
_FEWEST_IN_A_SLICE = 4  # a single element may honestly be far off


@dataclass(frozen=True)
class Difference:
    words: str
    output: int | None = None
    element: int | None = None  # the worst one, counted through the flattened output


def allowances(
    goldens: Outputs, tolerance: Tolerance, arithmetic: Arithmetic = Arithmetic.FP32
) -> list[list[Array]]:
    """For each golden, the error that each element may have. It broadcasts to the golden.

    Give all the samples at once, since they tell the quantities apart together.
    """
    allowed: list[list[Array]] = [[] for _ in goldens]
    for output in range(max(map(len, goldens), default=0)):
        samples = [number for number, each in enumerate(goldens) if output < len(each)]
        arrays = [np.asarray(goldens[number][output]) for number in samples]
        limits = _allowances(arrays, tolerance, arithmetic)
        for number, each in zip(samples, limits, strict=True):
            allowed[number].append(np.asarray(each))
    return allowed


def _allowances(
    goldens: Sequence[Array], tolerance: Tolerance, arithmetic: Arithmetic
) -> Sequence[Array]:
    if any(golden.dtype.kind != "f" for golden in goldens):
        # Integers are indices and counts, where a share of the largest one means nothing.
        return [np.asarray(tolerance.absolute)] * len(goldens)
    if not tolerance.per_quantity:
        largest = (float(np.abs(each[np.isfinite(each)]).max(initial=0)) for each in goldens)
        return [np.asarray(tolerance.absolute + tolerance.relative * each) for each in largest]
    allowed, saturating = [], _are_saturating(goldens)
    for golden, own in zip(goldens, scales(goldens), strict=True):
        values = measured(golden)
        scale = np.minimum(own, np.abs(values).max(initial=0) / _MARGIN) * _MARGIN
        if (filling := np.isfinite(golden) & (values != golden)).any():
            scale = np.where(filling, np.abs(golden), scale)
        stored = Arithmetic.FP16 if golden.dtype == np.float16 else Arithmetic.FP32
        factor = max(_COARSENESS[arithmetic], _COARSENESS[stored])
        limit = factor * (tolerance.absolute + tolerance.relative * scale)
        if saturating:
            magnified = _LOGIT_SCALE * golden * (1.0 - golden)
            limit = limit + tolerance.relative * np.minimum(magnified, _MOST_FOR_LOGITS * own)
        allowed.append(limit)
    return allowed


def _are_saturating(goldens: Sequence[Array]) -> bool:
    """Whether they are probabilities from large logits, whose rounding shows in the middle ones.

    Values that were only clipped to that range have no long tail toward zero.
    """
    if not all(each.size and each.min() >= 0 and each.max() <= 1 for each in goldens):
        return False
    tail = sum(np.count_nonzero((each > 0) & (each < _TAIL)) for each in goldens)
    middle = sum(np.count_nonzero((each > 0.1) & (each < 0.9)) for each in goldens)
    return bool(10 * tail > middle and max(each.max() for each in goldens) > 0.99)


def difference(
    outputs: Sequence[Array], goldens: Sequence[Array], allowed: Sequence[Array]
) -> Difference | None:
    """The first way in which one sample's answer is wrong."""
    if len(outputs) != len(goldens):
        return Difference(f"it has {len(outputs)} outputs, not {len(goldens)}")
    for number, (got, golden, limits) in enumerate(zip(outputs, goldens, allowed, strict=True)):
        if (got.dtype.name, got.shape) != (golden.dtype.name, golden.shape):
            return Difference(f"output {number} is {describe(got)}, not {describe(golden)}", number)
        errors = _errors(got, golden)
        if count := np.count_nonzero(wrong := ~(errors <= limits)):
            with np.errstate(all="ignore"):  # NaN counts as the largest
                element = int(np.argmax(np.where(wrong, errors / np.maximum(limits, 1e-30), 0)))
            worst = np.unravel_index(element, got.shape)
            extent = f"{count} of {got.size} elements are" if got.any() else "it is all zeros, and"
            words = (
                f"output {number} has {got[worst].item():.6g} at {list(map(int, worst))}, "
                f"not {golden[worst].item():.6g}; {extent} off by more than is allowed, which is "
                f"{np.broadcast_to(limits, got.shape)[worst]:.2g} there"
            )
            return Difference(words, number, element)
    return None


def _errors(got: Array, golden: Array) -> Array:
    with np.errstate(invalid="ignore", over="ignore"):
        errors = np.abs(got.astype(float) - golden)
    if golden.dtype.kind != "f":  # doubles cannot tell large 64-bit integers apart
        errors = np.maximum(errors, 1)
    return np.where(got == golden, 0, errors)


def drift(goldens: Outputs, outputs: Outputs, limit: float) -> str | None:
    """In words, a quantity whose RMS error is over `limit` of its own RMS.

    This is for answers in low precision, which are not close element by element. They have the
    goldens' shapes. Probabilities are judged as a whole: rounding does move a tail or an edge far.
    """
    for output, arrays in enumerate(zip(*goldens, strict=True)):
        if arrays[0].dtype.kind != "f":
            continue
        values = [measured(each).astype(float) for each in arrays]
        errors = [
            np.where(value == golden, _errors(answer[output], golden), 0)
            for value, golden, answer in zip(values, arrays, outputs, strict=True)
        ]
        if words := _drift(errors, values, limit):
            return f"output {output} {words}"
        if all(((each >= 0) & (each <= 1)).all() for each in arrays):
            continue
        if words := _lost_slice(errors, values, limit):
            return f"output {output} {words}"
        for where, indices in kinds(arrays):
            part = [[each[n][index] for n, index in indices.items()] for each in (errors, values)]
            if words := _drift(part[0], part[1], limit):
                return f"output {output}, at {where}, {words}"
    return None


def _drift(errors: Sequence[Array], values: Sequence[Array], limit: float) -> str | None:
    error, size = rms(*errors), rms(*values)
    if error <= limit * size + Tolerance().absolute:
        return None
    return (
        f"has an RMS error of {error:.3g}, and its golden an RMS of {size:.3g}; "
        f"{limit:.0%} of that is allowed"
    )


def _lost_slice(errors: Sequence[Array], values: Sequence[Array], limit: float) -> str | None:
    """One channel among hundreds hardly moves the whole."""
    largest = max(np.abs(each).max(initial=0) for each in values)
    allowed = 2 * limit * largest + Tolerance().absolute
    squares = np.square([each for each in errors if each.shape == errors[0].shape])
    for axis, length in enumerate(errors[0].shape):
        if squares.size >= _FEWEST_IN_A_SLICE * max(length, 1):
            each = np.sqrt(np.moveaxis(squares, axis + 1, 0).reshape(length, -1).mean(axis=1))
            if each.max() > allowed:
                return (
                    f"has an RMS error of {each.max():.3g} at index {each.argmax()} of axis "
                    f"{axis}; {allowed:.3g} is allowed"
                )
    return None


def rms(*arrays: Array) -> float:
    """The root mean square of all their elements."""
    values = np.concatenate(arrays, axis=None)
    return float(np.sqrt(np.square(values).sum() / max(values.size, 1)))


def describe(array: Array) -> str:
    return f"{array.dtype}{list(array.shape)}"
