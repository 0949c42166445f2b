"""A model's `samples`, one by one: its folders and label files are opened, but no sample is."""

import random
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from harness.core.errors import UsageError
from harness.core.model import Model, SampleFiles, Task
from harness.models.datasets.label_files import (
    MOST_SAMPLES,
    SAMPLE_SUFFIXES,
    Row,
    is_table,
    label_file_in,
    read_rows,
)

FEW = 8  # of the samples in label files, for any case but the accuracy case


class SampleList(NamedTuple):
    singles: list[SampleFiles]  # named one by one, or in folders that have no labels
    rows: list[Row]

    def few(self, seed: int) -> list[SampleFiles]:
        """With no labels from label files, since the other cases set answers beside goldens."""
        chosen = random.Random(seed).sample(range(len(self.rows)), min(FEW, len(self.rows)))
        rows = [self.rows[index] for index in sorted(chosen)]
        return [*self.singles, *(SampleFiles(input=row.path) for row in rows)]


def is_labelled(model: Model) -> bool:
    """Whether the model has an accuracy case."""
    singles, rows = listed(model)
    return bool(rows) or any(has_label(model, each) for each in singles)


def has_label(model: Model, sample: SampleFiles) -> bool:
    """A mask's label, if it is no list of polygons, is only a remark for the report."""
    if model.task == Task.MASK:
        return (sample.label or "").startswith("[")
    return model.task is not None and sample.label is not None


def listed(model: Model) -> SampleList:
    listing = SampleList([], [])
    try:
        for files in model.samples:
            for each in _opened(model, files):
                if isinstance(each, Row):
                    listing.rows.append(each)
                else:
                    listing.singles.append(each)
    except OSError as error:
        raise UsageError(
            f"{model.name}: cannot read {error.filename}: {error.strerror}. Correct the catalog."
        ) from None
    if listing.rows and model.task is None:
        raise UsageError(
            f"{model.name}: {listing.rows[0].place} has a label, but the model has no `task` to "
            f"count it by. Add one of {', '.join(Task)} to the catalog."
        )
    if len(listing.rows) > MOST_SAMPLES:
        raise UsageError(f"{model.name} has over {MOST_SAMPLES:,} samples. Take a part of them.")
    return listing


def _opened(model: Model, files: SampleFiles) -> Iterator[SampleFiles | Row]:
    place = files.input
    if place is None or not (files.label_file or place.is_dir() or is_table(place)):
        yield files
    elif files.goldens or files.label:
        kind = "a folder" if place.is_dir() else "a label file"
        raise UsageError(f"{place} is {kind}, so it takes no goldens or label of its own.")
    elif files.label_file:
        yield from read_rows(files.label_file, place)
    elif table := label_file_in(place) if place.is_dir() else place:
        yield from read_rows(table)
    elif paths := _samples_in(place):
        yield from (SampleFiles(input=path) for path in paths)
    elif model.task == Task.CLASSIFICATION and (rows := _class_folders(model, place)):
        yield from rows
    else:
        raise UsageError(f"{place} holds no samples ({', '.join(SAMPLE_SUFFIXES)}).")


def _visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))


def _samples_in(folder: Path) -> list[Path]:
    return [path for path in _visible(folder) if path.suffix.lower() in SAMPLE_SUFFIXES]


def _class_folders(model: Model, root: Path) -> list[Row]:
    """ImageNet's layout. Where nothing names the classes, they are numbered in their order."""
    folders = [path for path in _visible(root) if path.is_dir()]
    by_name = model.labels or all(folder.name.isdecimal() for folder in folders)
    return [
        Row(f"{it.name}/{path.name}", path, it.name if by_name else str(number), root, str(it))
        for number, it in enumerate(folders)
        for path in _samples_in(it)
    ]


def mask_of(model: Model, row: Row) -> Path | None:
    """The picture that a row names as its label, as PaddleSeg's lists do."""
    if model.task != Task.MASK or row.label.startswith("["):
        return None
    return row.folder / row.label.replace("\\", "/")
