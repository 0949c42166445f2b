"""Boils a case's events and its first wrong answer down to what a report shows of them."""

import io
import math
from base64 import b64encode
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np

from harness.core.exhibits import Deviation, Exhibits, Incident, TensorPictures, WrongAnswer
from harness.core.figures import plural
from harness.core.observation import Observation
from harness.core.workload import Sample

_Pairs = Sequence[tuple[np.ndarray, np.ndarray]]  # each output, and its golden

_MOST_STRETCHES = 16
_MOST_DEVIATIONS = 6
_SIDE = 160  # the longest of a picture, in pixels
_LEAST_SIDE = 8  # a narrower tensor is a list of numbers, and no picture
_PHASES = {
    "start": "Starting",
    "before": "Quiet calls first",
    "load": "Running",
    "fill": "Running, with no reloading",
    "fault": "Under a fault",
    "after": "After the faults",
    "control": "An aged worker against a fresh one",
    "end": "Ending",
}
_FAILURES = {
    "error": "gave an error",
    "death": "died",
    "hang": "hung",
    "cap": "was stopped at its cap",
}


def exhibits(observation: Observation) -> Exhibits:
    incidents = [*list(_stretches(observation))[:_MOST_STRETCHES], *_failures(observation)]
    shown = (
        _wrong_answer(it.sample, _pairs(it.files, it.goldens), it.output or 0, it.element)
        for it in observation.mismatches
    )
    return Exhibits(
        timeline=tuple(sorted(incidents, key=lambda incident: incident.seconds)),
        wrong_answer=next(filter(None, shown), None),
    )


def with_worst_answer(observation: Observation, samples: Sequence[Sample]) -> Exhibits:
    """For answers that were judged as a whole, on the host: the one furthest from its golden."""
    kept = zip(samples, observation.outputs, strict=False)
    candidates = (
        (sample.name, pairs, output)
        for sample, files in kept
        for pairs in [_pairs(files, sample.goldens)]
        for output in range(len(pairs))
    )
    worst = max(candidates, key=lambda it: _distance(*it[1][it[2]]), default=None)
    return exhibits(observation).but(wrong_answer=worst and _wrong_answer(*worst))


def _stretches(observation: Observation) -> Iterator[Incident]:
    for phase, group in groupby(observation.ticks, lambda tick: tick.phase):
        ticks = list(group)
        counts = {
            "inference": sum(tick.inferences for tick in ticks),
            "wrong answer": sum(tick.wrong for tick in ticks),
            "load": sum(tick.loads for tick in ticks),
            "process start": sum(tick.starts for tick in ticks),
        }
        if done := ", ".join(plural(count, noun) for noun, count in counts.items() if count):
            yield Incident(
                seconds=max(ticks[0].at - ticks[0].span, 0) / 1e9,
                until=ticks[-1].at / 1e9,
                text=f"{_PHASES.get(phase, phase.capitalize())}: {done}.",
            )


def _failures(observation: Observation) -> Iterator[Incident]:
    for mismatch in observation.mismatches:
        answer = mismatch.answer
        text = f"Lane {answer.lane} answered {mismatch.sample} wrongly, in its call {answer.run:,}."
        yield Incident(seconds=answer.at / 1e9, text=text, is_failure=True)
    for failure in observation.failures:
        what = _FAILURES.get(failure.kind, "failed")
        text = f"Worker {failure.worker} {what} after {plural(failure.inferences, 'inference')}."
        yield Incident(seconds=failure.at / 1e9, text=text, is_failure=True)


def _pairs(files: Sequence[Path], goldens: Sequence[Path]) -> _Pairs:
    return [(np.load(got), np.load(golden)) for got, golden in zip(files, goldens, strict=False)]


def _distance(got: np.ndarray, golden: np.ndarray) -> float:
    """The error's length over the golden's."""
    if got.shape != golden.shape:
        return math.inf
    with np.errstate(invalid="ignore", over="ignore"):
        error = np.linalg.norm(got.astype(np.float64) - golden)
        share = float(error / (np.linalg.norm(golden.astype(np.float64)) or 1))
    return math.inf if math.isnan(share) else share


def _wrong_answer(
    sample: str, pairs: _Pairs, output: int, element: int | None = None
) -> WrongAnswer | None:
    if output >= len(pairs):
        return None
    got, golden = pairs[output]
    shown = WrongAnswer(sample=sample, output=output, shape=got.shape, golden_shape=golden.shape)
    if got.shape != golden.shape or not got.size:
        return shown
    got, golden = np.atleast_1d(got.astype(np.float64), golden.astype(np.float64))
    with np.errstate(invalid="ignore", over="ignore"):
        same = (got == golden) | (np.isnan(got) & np.isnan(golden))
        error = np.where(same, 0, np.nan_to_num(np.abs(got - golden), nan=np.inf, posinf=np.inf))
    # The comparison's own worst comes first: it knows each element's scale, and this does not.
    first = [element] if element in range(got.size) else []
    largest = np.argsort(-error, axis=None, kind="stable")[:_MOST_DEVIATIONS]
    worst = [at for at in dict.fromkeys([*first, *map(int, largest)]) if at is not None]
    indices = [tuple(map(int, np.unravel_index(at, got.shape))) for at in worst]
    deviations = [Deviation(index=i, got=got[i], golden=golden[i]) for i in indices if error[i]]
    return shown.but(
        deviations=deviations[:_MOST_DEVIATIONS], pictures=_pictures(got, golden, error, indices[0])
    )


def _pictures(
    got: np.ndarray, golden: np.ndarray, error: np.ndarray, worst: tuple[int, ...]
) -> TensorPictures | None:
    """The whole of a grey or coloured picture. Of a stack of planes, that of the worst element."""
    shape, plane = got.shape, worst[:-2]
    colours = None
    if len(shape) >= 3 and shape[-1] in (1, 3):
        plane, colours = worst[:-3], -1
    elif len(shape) >= 3 and shape[-3] == 3:
        plane, colours = worst[:-3], 0
    got, golden, error = (
        each[plane][..., None] if colours is None else np.moveaxis(each[plane], colours, -1)
        for each in (got, golden, error)
    )
    if got.ndim != 3 or min(got.shape[:2]) < _LEAST_SIDE:
        return None
    return TensorPictures(
        got=_png(got, golden),
        golden=_png(golden, golden),
        difference=_png(error.max(axis=-1, keepdims=True), np.append(error, 0), peaks=True),
        plane=plane if math.prod(shape[: len(plane)]) > 1 else (),
    )


def _png(pixels: np.ndarray, scale: np.ndarray, *, peaks: bool = False) -> str:
    """From black to white over the range of `scale`. With `peaks`, shrinking loses no dot."""
    from PIL import Image  # slow to import, and most runs have no wrong answer

    finite = scale[np.isfinite(scale)]
    low, high = (finite.min(), finite.max()) if finite.size else (0, 1)
    with np.errstate(invalid="ignore", over="ignore"):
        shades = np.nan_to_num((pixels - low) / (high - low or 1), nan=1).clip(0, 1)
    height, width, _ = shades.shape
    # One step for both axes keeps a picture's shape; a long strip is squeezed instead.
    steps = [math.ceil(side / _SIDE) for side in (height, width)]
    steps = [max(steps)] * 2 if min(height, width) >= max(steps) * 3 * _LEAST_SIDE else steps
    for axis, step in enumerate(steps):
        starts = np.arange(0, shades.shape[axis], step)
        shades = np.maximum.reduceat(shades, starts, axis) if peaks else shades.take(starts, axis)
    levels = (shades * 31).round() * (255 / 31)  # few shades make a small file
    file = io.BytesIO()
    Image.fromarray(levels.astype(np.uint8).squeeze()).save(file, "PNG")
    return b64encode(file.getvalue()).decode()
