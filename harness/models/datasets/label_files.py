"""Label files as PaddleOCR, PaddleClas, PaddleSeg and ImageNet write them.

Each line is a sample's path, a tab or a space, and its label.
"""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from harness.core.errors import UsageError

SAMPLE_SUFFIXES = (".npy", ".png", ".jpg", ".jpeg", ".bmp", ".webp", ".tif", ".tiff")
MOST_SAMPLES = 50_000

_TABLES = (".txt", ".tsv", ".csv", ".list")
_SUFFIX = re.compile("|".join(map(re.escape, SAMPLE_SUFFIXES)), re.IGNORECASE)
_LINE = re.compile(
    rf' *(?P<file>[^\t]+?(?:{_SUFFIX.pattern}))"?(?P<gap>[\t ,;]) *(?P<label>.*)', re.IGNORECASE
)
_HEAD = 4096  # bytes that tell a label file from other text


class Row(NamedTuple):
    name: str
    path: Path
    label: str
    folder: Path  # to which the paths are relative
    place: str  # "val.txt:12"


def is_table(path: Path) -> bool:
    return path.suffix.lower() in _TABLES


def label_file_in(folder: Path) -> Path | None:
    tables = sorted(it for it in folder.iterdir() if is_table(it) and not it.name.startswith("."))
    found = [path for path in tables if path.is_file() and _lists_samples(path)]
    if len(found) > 1:
        raise UsageError(
            f"{folder} holds several label files ({', '.join(path.name for path in found)}). "
            "Under `samples`, name one of them in place of the folder."
        )
    return found[0] if found else None


def _lists_samples(path: Path) -> bool:
    with path.open("rb") as file:  # in any encoding, so that a wrong one is an error later
        head = file.read(_HEAD).replace(b"\0", b"").decode("latin-1")
    matches = filter(None, map(_LINE.match, head.splitlines()[:5]))
    return any(" " not in it["file"] or "\t" in it[0] or it["label"].isdigit() for it in matches)


def read_rows(path: Path, folder: Path | None = None) -> list[Row]:
    """`folder` is where the samples are, if the user says."""
    try:
        lines = [*islice(_lines(path), MOST_SAMPLES + 1)]
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}. Correct the catalog.") from None
    except (UnicodeDecodeError, csv.Error):
        raise UsageError(f"{path} is not UTF-8 text. Save it as that.") from None
    if not lines:
        raise UsageError(f"{path} lists no samples. Each line is a file, a tab and its label.")
    if len(lines) > MOST_SAMPLES:
        raise UsageError(f"{path} lists over {MOST_SAMPLES:,} samples. Take a part of them.")
    root = _root(path, folder, *lines[0][:2])
    return [
        Row(name, root / name, label, root, f"{path}:{number}") for number, name, label in lines
    ]


def _lines(path: Path) -> Iterator[tuple[int, str, str]]:
    with path.open(encoding="utf-8-sig") as file:
        has_begun = False
        for number, line in enumerate(file, 1):
            text = line.rstrip("\n")
            is_heading = not (has_begun or _SUFFIX.search(text))
            if is_heading or text.startswith("#") or not text.strip(" \t,;"):
                continue
            if not (match := _LINE.match(text)):
                raise UsageError(
                    f"{path}:{number}: {text[:60]!r} should be a picture or a .npy file, then a "
                    "tab, then its label."
                )
            name, label = match["file"], match["label"].partition("\t")[0]
            if name.startswith('"') or match["gap"] in ",;":  # a spreadsheet's, with its quoting
                cells = csv.reader([text], delimiter=match["gap"], skipinitialspace=True)
                name, label, *_ = *next(cells), ""
            has_begun = True
            yield number, name.replace("\\", "/"), label.strip()


def _root(path: Path, given: Path | None, number: int, first: str) -> Path:
    """A label file lies beside its samples, above their folder, or inside it."""
    here = given or path.parent
    for folder in (here, here / path.stem, here.parent):
        if (folder / first).is_file():
            return folder
    below = [folder for folder in sorted(here.iterdir()) if (folder / first).is_file()]
    if len(below) == 1:
        return below[0]
    problem = f"{len(below)} folders hold {first}" if below else f"there is no {here / first}"
    raise UsageError(
        f"{path}:{number}: {problem}. Say where the samples are, like "
        f"{{input: FOLDER, label_file: {path.name}}}."
    )
