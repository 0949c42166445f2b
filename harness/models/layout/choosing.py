"""Picks one layout. Where names and shapes allow several, the file's answers decide."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice
from math import inf
from pathlib import Path

import numpy as np

from harness.core.layout import Arrangement, Layout
from harness.core.model import Source
from harness.core.workload import Sample
from harness.formats.inspection import Tensor
from harness.models.layout.matching import assignments, candidates
from harness.models.references import references_for
from harness.models.references.base import Array, Cost, Infer, RejectedError

_MOST_TRIALS = 8

Choices = Sequence[Sequence[Arrangement]]


def choose(
    sample: Sample,
    declared: Sequence[Tensor],
    converted: Source,
    inputs: Sequence[Tensor],
    outputs: Sequence[Tensor],
) -> tuple[Layout, list[str]]:
    """The layout, and what is doubtful about it. `declared` are the source's outputs.

    Tensors that cannot be paired stay as they are, so that running the file shows the difference.
    """
    feed, goldens = _loaded(sample.inputs.values()), _loaded(sample.goldens)
    names = [it.name for it in declared] if len(declared) == len(goldens) else [""] * len(goldens)
    input_choices = candidates(_described(sample.inputs, feed), inputs)
    # With an output fewer, the rest could match and the file pass.
    output_choices = candidates(_described(names, goldens), outputs)
    if len(outputs) != len(goldens):
        output_choices = []
    feedings = list(islice(assignments(input_choices), _MOST_TRIALS))
    readings = list(islice(assignments(output_choices), 2))
    likeliest = Layout(inputs=next(iter(feedings), ()), outputs=next(iter(readings), ()))
    references = [it for it in references_for(converted.format) if it.cost < Cost.LAST_RESORT]
    # Only TensorFlow's converters lose names and move axes, and their format has a reference.
    if not references or (len(feedings) < 2 and len(readings) < 2):
        return likeliest, []
    for reference in references if likeliest.outputs else ():
        with suppress(RejectedError), reference.load(converted) as infer:
            trials = [_tried(infer, each, feed, output_choices, goldens) for each in feedings]
            error, layout = min(trials, key=lambda trial: trial[0], default=(inf, likeliest))
            if error < inf:
                return layout, []
    return likeliest, [
        f"the tensors of {converted.path.name} can be paired with the source's in several ways, "
        "and the likeliest was taken; have the converter keep their names"
    ]


def _loaded(paths: Iterable[Path]) -> list[Array]:
    return [np.load(path) for path in paths]


def _described(names: Iterable[str], arrays: Sequence[Array]) -> list[Tensor]:
    return [
        Tensor(name=name, dtype=array.dtype.name, shape=array.shape)
        for name, array in zip(names, arrays, strict=True)
    ]


def _tried(
    infer: Infer,
    feeding: Sequence[Arrangement],
    feed: Sequence[Array],
    choices: Choices,
    goldens: Sequence[Array],
) -> tuple[float, Layout]:
    """The best reading of the file's answers to one way of feeding it, and how far off that is."""
    answers = infer({it.name: it.apply(feed[it.position]) for it in feeding})
    errors = {
        each: _error(each.undo(answer), goldens[each.position])
        for answer, options in zip(answers, choices, strict=True)
        for each in options
    }
    reading = next(assignments([sorted(each, key=errors.__getitem__) for each in choices]))
    return sum(errors[each] for each in reading), Layout(inputs=feeding, outputs=reading)


def _error(answer: Array, golden: Array) -> float:
    """As a share of the golden's size. Anything beyond all of it is simply wrong."""
    if answer.shape != golden.shape:
        return 1.0
    wanted = golden.astype("float64")
    with np.errstate(all="ignore"):
        share = np.linalg.norm((answer - wanted).ravel()) / (np.linalg.norm(wanted.ravel()) or 1)
    return float(share) if share < 1 else 1.0
