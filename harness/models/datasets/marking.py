"""An answer, marked against its sample's label."""

import unicodedata
from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import Levenshtein

from harness.analysis.tasks import chosen_classes, class_name, in_words, is_readable
from harness.core.accuracy import LabelledSample, Mark
from harness.core.model import Model, Task
from harness.models.datasets.masks import overlap
from harness.models.references.base import Array

ITEMS = " | "
"""Parts the labels, and the readings, of a batch."""


def mark(model: Model, names: Sequence[str], sample: LabelledSample, y: Array) -> Mark:
    """`y` is the model's first output. One that cannot be read is wholly wrong."""
    reading, labels = in_words(model, names, y), sample.label.split(ITEMS)
    weight = {Task.TEXT: max(len(_normal(sample.label)), 1), Task.CLASSIFICATION: len(labels)}.get(
        model.task or Task.MASK, 1
    )
    if not is_readable(model.task, y) or np.isnan(y).any():
        return Mark(reading=reading, errors=weight, weight=weight)
    if model.task == Task.MASK:
        share = overlap(sample, y, model.quantised.threshold)
        return Mark(reading=f"IoU {share:.2f}", errors=round(1 - share, 4))
    if model.task == Task.TEXT:
        # A picture fills a batch of fixed size with copies of itself.
        reading = in_words(model, names, y[: len(labels)])
        errors = Levenshtein.distance(_normal(reading), _normal(sample.label))
        return Mark(reading=reading, errors=errors, weight=weight)
    chosen = chosen_classes(y)[: len(labels)]
    right = sum(int(label) == number for label, number in zip(labels, chosen, strict=False))
    reading = ITEMS.join(class_name(names, number) for number in chosen)
    return Mark(reading=reading, errors=weight - right, weight=weight)


def label_in_words(model: Model, names: Sequence[str], sample: LabelledSample) -> str:
    if model.task == Task.CLASSIFICATION:
        return ITEMS.join(class_name(names, int(each)) for each in sample.label.split(ITEMS))
    if model.task == Task.MASK:
        return sample.mask.name if sample.mask else "its polygons"
    return sample.label


def _normal(text: str) -> str:
    return unicodedata.normalize("NFC", text).strip()
