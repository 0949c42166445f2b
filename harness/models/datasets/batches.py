"""Labelled samples as tensors, a batch at a time."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from harness.core.accuracy import LabelledSample, LabelledSet
from harness.core.cache import cached
from harness.core.layout import Layout
from harness.core.model import Model, SampleFiles
from harness.core.workload import Sample
from harness.models.pictures import thumbnail
from harness.models.samples import SampleArrays, from_files, save_sample

_MOST_BYTES = 128 << 20  # of inputs and outputs, on the device at once
_MOST_SAMPLES = 500
_PICTURE = "picture.png"


def batches(samples: Sequence[LabelledSample]) -> Iterator[list[int]]:
    """The samples' numbers. A batch has one shape, so its predictor never meets another."""
    alike = defaultdict(list)
    for number, sample in enumerate(samples):
        alike[tuple(sample.shapes.values())].append(number)
    for numbers in alike.values():
        count = min(max(1, _MOST_BYTES // samples[numbers[0]].size), _MOST_SAMPLES)
        yield from (numbers[start : start + count] for start in range(0, len(numbers), count))


def saved(
    model: Model, labelled: LabelledSet, numbers: Sequence[int], layout: Layout, folder: Path
) -> list[Sample]:
    """With the names and axes that the converted file has."""
    samples = []
    for number in numbers:
        sample = _tensors(model, labelled, number)
        given = list(sample.inputs.values())
        moved = {each.name: each.apply(given[each.position]) for each in layout.inputs}
        sample = replace(sample, name=labelled.samples[number].name, inputs=moved or sample.inputs)
        samples.append(save_sample(sample, folder / str(number)))
    return samples


def picture_of(model: Model, labelled: LabelledSet, number: int) -> Path | None:
    """What the model sees of a sample, as a small PNG for the report."""
    first = next(iter(_tensors(model, labelled, number).inputs.values()))
    if (image := thumbnail(first, model.pixels)) is None:
        return None
    key = hashlib.sha256(image.convert("RGB").tobytes()).hexdigest(), image.size
    return cached("pictures", "sample", key, lambda it: image.save(it / _PICTURE)) / _PICTURE


def _tensors(model: Model, labelled: LabelledSet, number: int) -> SampleArrays:
    sample = labelled.samples[number]
    return from_files(model, labelled.inputs, SampleFiles(inputs=sample.files), sample.shapes)
