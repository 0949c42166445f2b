"""A model's labelled samples, each read once on the host and marked as its golden reads it."""

import logging
import re
from collections.abc import Callable, Sequence

from harness.core.accuracy import LabelledSample, LabelledSet
from harness.core.digest import digest_of, file_digest
from harness.core.errors import NotApplicableError, UsageError, suggest
from harness.core.model import Model, SampleFiles, Task
from harness.models.datasets.listing import SampleList, has_label, mask_of
from harness.models.datasets.marking import ITEMS, mark
from harness.models.datasets.masks import polygons
from harness.models.samples import SampleArrays, named_files
from harness.models.selection import SampleRequest

log = logging.getLogger(__name__)

_OUTPUTS_OVER_INPUTS = 8  # assumed where there is no golden; a recogniser's are six times as large
_CLASS_NUMBER = re.compile(r"(?:class )?(\d{1,9})")


def labelled_set(
    request: SampleRequest,
    listing: SampleList,
    names: Sequence[str],
    read: Callable[[SampleFiles], SampleArrays],
) -> LabelledSet:
    model = request.model
    singles = [each for each in listing.singles if has_label(model, each)]
    files = [*singles, *(SampleFiles(input=it.path, label=it.label) for it in listing.rows)]
    places = [model.name] * len(singles) + [row.place for row in listing.rows]
    masks = [None] * len(singles) + [mask_of(model, row) for row in listing.rows]
    titles = [None] * len(singles) + [row.name for row in listing.rows]
    labels = [each.label or "" for each in files]
    if not files:
        raise NotApplicableError(f"{model.name} has no labelled samples")
    if not names and not _needs_no_names(model, labels):
        # A label on a single sample may be meant only for the report.
        raise (UsageError if listing.rows else NotApplicableError)(
            f"the labels of {model.name} cannot be counted, since nothing names its classes. "
            "Give the file that lists them as `labels` in the catalog."
        )
    if model.task == Task.CLASSIFICATION:
        labels = _class_numbers(labels, places, names)
    for label, place, mask in zip(labels, places, masks, strict=True):
        if model.task == Task.MASK and not mask:
            polygons(label, place)

    log.info("reading %d labelled samples of %s (once)", len(files), model.name)
    samples = []
    for each, label, place, mask, title in zip(files, labels, places, masks, titles, strict=True):
        arrays = read(each)
        golden = arrays.goldens or arrays.answer
        fed = sum(x.nbytes for x in arrays.inputs.values())
        sample = LabelledSample(
            name=title or arrays.name,
            files=named_files(model, request.inputs, each),
            shapes=arrays.shapes,
            label=label,
            mask=mask,
            size=fed + (sum(y.nbytes for y in golden) or fed * _OUTPUTS_OVER_INPUTS),
        )
        if golden and model.task == Task.CLASSIFICATION:
            _require_among(golden[0].size, label, place, is_scores=golden[0].dtype.kind == "f")
        samples.append(
            sample.but(golden=mark(model, names, sample, golden[0])) if golden else sample
        )
    content = [
        ([file_digest(path) for path in (*it.files.values(), it.mask) if path], it.label)
        for it in samples
    ]
    return LabelledSet(samples=tuple(samples), inputs=request.inputs, sha256=digest_of(content))


def _needs_no_names(model: Model, labels: Sequence[str]) -> bool:
    if model.task == Task.CLASSIFICATION:
        return all(_CLASS_NUMBER.fullmatch(it) for label in labels for it in label.split(ITEMS))
    return model.task == Task.MASK


def _class_numbers(labels: Sequence[str], places: Sequence[str], names: Sequence[str]) -> list[str]:
    """Labels are names if they all are, since a class may be named `180`."""
    # ImageNet's lists have lines such as "n01440764 tench, Tinca tinca", and either part will do.
    known = {
        part: number
        for way in (lambda name: name.partition(" ")[::2], lambda name: [name])
        for number, name in reversed([*enumerate(names)])
        for part in way(name.strip())
        if part
    }
    items = [label.split(ITEMS) for label in labels]
    by_name = all(item in known for each in items for item in each)

    def number(item: str, place: str) -> str:
        if not by_name and (match := _CLASS_NUMBER.fullmatch(item)):
            return str(int(match[1]))
        if item not in known:
            hint = suggest(item, names).partition("Valid:")[0]
            raise UsageError(
                f'{place}: the label "{item[:60]}" is not among the model\'s `labels`. {hint}'
                "Give a class's name or its number."
            )
        return str(known[item])

    pairs = zip(items, places, strict=True)
    return [ITEMS.join(number(item, place) for item in each) for each, place in pairs]


def _require_among(classes: int, label: str, place: str, *, is_scores: bool) -> None:
    highest = max(map(int, label.split(ITEMS)))
    if is_scores and highest >= max(classes, 2):
        raise UsageError(
            f"{place}: the label is class {highest}, but the model has {classes} classes. "
            "They are numbered from 0."
        )
