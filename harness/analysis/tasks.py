"""Outputs as a model's task sees them: the text that it read, the mask, the class that it chose.

A quantised model is never close to the float32 golden element by element: one pixel on the edge of
a mask may go from 0 to 1. So it is held to its task's measure, and to bounds on its errors.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from difflib import SequenceMatcher
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.analysis.comparison import HALF_DRIFT, Outputs, drift, rms
from harness.analysis.rounding import beyond_rounding
from harness.core.model import Model, Task
from harness.core.tolerance import QuantisedTolerance
from harness.core.workload import Accuracy, Reading, Sample, Workload

Array = NDArray[Any]
Pair = tuple[Array, Array]  # a golden, and the output that should be like it

# A class whose golden score is this near the best, as a share of the scores' range, is tied with
# it. An untrained or unsure model has such ties, and rounding may break them either way.
_TIE = 0.1
_FEWEST_ALONE = 8  # elements, for one sample's error to be more than chance


def accuracy(model: Model, workload: Workload, outputs: Outputs, *, half: bool = False) -> Accuracy:
    """`outputs` has a list for each sample, and every sample has goldens.

    `half` says that float16 is all that parts them, which may cost much less than quantising.
    """
    if len(outputs) == len(workload.samples):
        pairs = [it for it in zip(workload.samples, outputs, strict=True) if not it[0].is_edge]
        workload, outputs = workload.but(samples=[it for it, _ in pairs]), [it for _, it in pairs]
    limits = model.quantised
    is_relaxed = limits.error > QuantisedTolerance().error  # and then the user's bound is all
    most_error = min(limits.error, HALF_DRIFT) if half and not is_relaxed else limits.error
    goldens = [_goldens(workload, sample) for sample in workload.samples]
    outputs = [workload.layout.restore(each) for each in outputs]
    task = model.task if all(is_readable(model.task, golden[0]) for golden in goldens) else None
    measure, scorer = _MEASURES[task]

    def verdict(score: float, max_error: float, reason: str) -> Accuracy:
        return Accuracy(
            measure=measure,
            score=score,
            required=limits.agreement,
            max_error=max_error,
            passed=not reason,
            reason=reason,
        )

    if fault := _gross_fault(workload, goldens, outputs):
        return verdict(0, float("inf"), fault)
    by_output: list[list[Pair]] = [
        [(g[index] * 1.0, y[index] * 1.0) for g, y in zip(goldens, outputs, strict=True)]
        for index in range(len(goldens[0]))
    ]
    max_error = max(float(abs(y - g).max(initial=0)) for pairs in by_output for g, y in pairs)
    score = min(scorer(pairs, limits.threshold) for pairs in by_output[: 1 if task else None])
    error = max(_relative_error(pairs, workload.tolerance.absolute) for pairs in by_output)
    reason = ""
    if not any(y.any() for pairs in by_output for _, y in pairs) and error:
        reason = "every output is zero"
    elif score < limits.agreement:
        reason = f"{measure} is {score:.3g}, and {limits.agreement:.3g} is required"
    elif error > most_error:
        reason = (
            f"the RMS error is {100 * error:.3g}% of the golden's RMS; "
            f"{100 * most_error:.3g}% is allowed{' in float16' * half}"
        )
    else:
        rounding = {} if is_relaxed else workload.rounding
        reason = (
            drift(goldens, outputs, most_error)
            or beyond_rounding(goldens, outputs, rounding)
            or _stray_sample(workload, by_output, most_error)
        )
    return verdict(score, max_error, reason)


def readings(model: Model, workload: Workload, outputs: Outputs) -> tuple[Reading, ...]:
    """What a device made of each sample that it answered. A model with no task has none."""
    if model.task is None:
        return ()
    names = names_of(workload)

    def expected(sample: Sample) -> str:
        if sample.label is None and sample.goldens:
            return in_words(model, names, _goldens(workload, sample)[0])
        return sample.label or ""

    return tuple(
        Reading(
            sample=sample.name,
            expected=expected(sample),
            got=in_words(model, names, workload.layout.restore(answer)[0]),
            picture=sample.picture,
        )
        for sample, answer in zip(workload.samples, outputs, strict=False)
        if len(answer)
    )


def in_words(model: Model, names: Sequence[str], y: Array) -> str:
    """A model's first output. Classes beyond `names` are shown by number."""
    if not is_readable(model.task, y):
        return f"(an output of shape {list(y.shape)})"
    if np.isnan(y).any():
        return "(NaN)"
    if model.task == Task.MASK:
        return f"{np.mean(y > model.quantised.threshold):.1%} of the pixels"
    if model.task == Task.TEXT:
        lines = [[names[n] if n < len(names) else f"<{n}>" for n in line] for line in _decoded(y)]
        return " | ".join(map("".join, lines))
    return " | ".join(class_name(names, number) for number in chosen_classes(y))


def names_of(workload: Workload) -> list[str]:
    return json.loads(workload.labels.read_bytes()) if workload.labels else []


def class_name(names: Sequence[str], number: int) -> str:
    return names[number] if 0 <= number < len(names) else f"class {number}"


def chosen_classes(y: Array) -> list[int]:
    """For each item of the batch. A model may give the class itself, or one probability."""
    if y.dtype.name in ("int32", "int64", "bool") and y.size == len(y):
        return [int(each) for each in y.flat]
    if y.dtype.kind == "f" and y.ndim > 1 and y.size == len(y):
        return [int(each > 0.5) for each in y.flat]
    return [int(each) for each in _rows(y).argmax(-1)]


def _goldens(workload: Workload, sample: Sample) -> list[Array]:
    return workload.layout.restore([np.load(path) for path in sample.goldens])


def is_readable(task: Task | None, y: Array) -> bool:
    return y.size > 0 and (y.ndim == 3 if task == Task.TEXT else y.ndim > 0)


def _gross_fault(workload: Workload, goldens: Outputs, outputs: Outputs) -> str:
    if len(outputs) != len(goldens):
        return f"{len(outputs)} of {len(goldens)} samples were answered"
    for sample, golden, output in zip(workload.samples, goldens, outputs, strict=True):
        wanted, found = [g.shape for g in golden], [y.shape for y in output]
        if wanted != found:
            return f"the outputs for {sample.name} have the shapes {found}, not {wanted}"
        if not all(np.isfinite(y).all() for y in output):
            return f"the outputs for {sample.name} hold NaN or infinity"
    return ""


def _joined(pairs: Sequence[Pair]) -> Pair:
    golden, output = (
        np.concatenate(side, axis=None, dtype=float) for side in zip(*pairs, strict=True)
    )
    return golden, output


def _relative_error(pairs: Sequence[Pair], absolute: float) -> float:
    golden, output = _joined(pairs)
    if abs(output - golden).max(initial=0) <= absolute:
        return 0
    size = float(np.linalg.norm(golden))
    return float(np.linalg.norm(output - golden)) / size if size else float("inf")


def _stray_sample(workload: Workload, by_output: Sequence[Sequence[Pair]], limit: float) -> str:
    """One wrong sample among many, such as the only one of its width, is lost in their mean."""
    for index, pairs in enumerate(by_output):
        usual = rms(_joined(pairs)[0])
        for sample, (golden, output) in zip(workload.samples, pairs, strict=True):
            allowed = 2 * limit * max(usual, rms(golden)) + workload.tolerance.absolute
            if golden.size >= _FEWEST_ALONE and (error := rms(output - golden)) > allowed:
                return (
                    f"output {index} has an RMS error of {error:.3g} for {sample.name} alone; "
                    f"{allowed:.3g} is allowed"
                )
    return ""


def _decoded(scores: Array) -> list[list[int]]:
    """Greedy CTC: the best class of each step, without repeats and blanks."""
    return [row[(row != 0) & (np.diff(row, prepend=0) != 0)].tolist() for row in scores.argmax(-1)]


def _rows(scores: Array) -> Array:
    """Class scores, a row for each item; some heads leave axes of size 1 after the classes."""
    scores = np.atleast_1d(scores.squeeze())
    return scores.reshape(-1, scores.shape[-1])


def _text_agreement(pairs: Sequence[Pair], _threshold: float) -> float:
    """The share of characters that the two readings have in common, in order."""
    common = total = 0
    for golden, output in pairs:
        for wanted, got in zip(_decoded(golden), _decoded(output), strict=True):
            blocks = SequenceMatcher(None, wanted, got, autojunk=False).get_matching_blocks()
            common += sum(block.size for block in blocks)
            total += max(len(wanted), len(got))
    return common / total if total else 1


def _mask_overlap(pairs: Sequence[Pair], threshold: float) -> float:
    """Intersection over union."""
    golden, output = (side > threshold for side in _joined(pairs))
    union = int((golden | output).sum())
    return int((golden & output).sum()) / union if union else 1


def _top_1_agreement(pairs: Sequence[Pair], _threshold: float) -> float:
    golden, output = (np.concatenate([*map(_rows, side)]) for side in zip(*pairs, strict=True))
    chosen = np.take_along_axis(golden, output.argmax(-1, keepdims=True), -1)[:, 0]
    return float(np.mean(chosen >= golden.max(-1) - _TIE * np.ptp(golden, axis=-1)))


def _cosine_similarity(pairs: Sequence[Pair], _threshold: float) -> float:
    golden, output = _joined(pairs)
    size = np.linalg.norm(golden) * np.linalg.norm(output)
    return float(golden @ output / size if size else np.array_equal(golden, output))


_MEASURES: Mapping[Task | None, tuple[str, Callable[[Sequence[Pair], float], float]]] = {
    Task.TEXT: ("decoded text", _text_agreement),
    Task.MASK: ("mask overlap", _mask_overlap),
    Task.CLASSIFICATION: ("top-1 agreement", _top_1_agreement),
    None: ("cosine similarity", _cosine_similarity),
}
