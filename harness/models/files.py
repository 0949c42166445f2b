"""Which model a file or a folder holds. The content decides, whatever the name says."""

import re
from collections.abc import Iterator
from pathlib import Path

from harness.core.digest import digest_of, file_digest
from harness.core.errors import UsageError
from harness.core.model import Format, Source, check_size
from harness.formats import (
    FileFormat,
    Role,
    State,
    file_formats,
    format_by_suffix,
    inspected,
    is_converted,
    recognise,
)
from harness.formats.pdiparams import weights_file

# Of a folder's several sources, a framework's own comes before what was exported from it.
_FIRST: tuple[str, ...] = (Format.PDMODEL, Format.PADDLE_JSON)


def models_at(place: Path) -> Iterator[Path]:
    """The file itself, or a folder's model in each of its formats, sources first."""
    if not place.is_dir():
        yield place
        return
    if not (kinds := candidates(place)):
        suffixes = sorted({suffix for each in _model_formats() for suffix in each.suffixes})
        raise UsageError(f"{place} holds no model ({', '.join(suffixes)}). Name the model's file.")
    for paths in kinds:
        if len(paths) > 1:
            names = ", ".join(path.name for path in paths)
            raise UsageError(f"{place} holds several models ({names}). Name one of them.")
        yield paths[0]


def candidates(folder: Path) -> list[list[Path]]:
    """A folder's model files, a list for each kind."""
    try:
        # macOS leaves a hidden `._NAME` beside each file that it copies to another file system.
        files = sorted(it for it in folder.iterdir() if it.is_file() and it.name[:2] != "._")
        kinds = [tuple(filter(each.is_named_like, files)) for each in _model_formats()]
    except OSError as error:
        raise UsageError(f"cannot read {error.filename}: {error.strerror}.") from None
    return [list(paths) for paths in dict.fromkeys(kinds) if paths]


def format_of(path: Path, claimed: Format | None) -> Format:
    """`claimed` stands for a file that cannot be read, so that its converter gets to say why."""
    if re.search(r"[\t\n]", path.name):  # they part the fields of a request to a worker
        raise UsageError(f"{str(path)!r} has a tab or a line break in its name. Rename it.")
    known = recognise(path)
    if likely := known or format_by_suffix(path):
        if likely.role == Role.WEIGHTS:
            raise UsageError(f"{path} holds only weights. Give its folder, or the model beside it.")
        check_size(path)
        check_size(path, *filter(Path.is_file, likely.companions(path)))
    if known and known.role != Role.SOURCE:
        return Format(known.name)
    found = inspected(path)
    if known and claimed != Format.ARTIFACT and (found.state == State.WHOLE or found.outputs):
        return Format(known.name)
    return claimed or Format.ARTIFACT


def source_at(path: Path, kind: Format, export: str) -> Source:
    """A model's files. Those that are missing are the user's to bring, and no runtime's fault."""
    known = recognise(path)
    companions = known.companions(path) if known else []
    if missing := [each for each in companions if not each.is_file()]:
        raise UsageError(f"{path} keeps its weights in {missing[0]}. Put that file there.")
    if companions and not is_converted(kind) and (problem := inspected(path).problem):
        raise UsageError(f"{path}: {problem}. Copy or export the model again.")
    if known and (joined := known.joined(path)) != path:
        path, companions = joined, []
    digests = [file_digest(each) for each in (path, *companions)]
    return Source(
        export=export,
        format=kind,
        path=path,
        params=weights_file(path) if weights_file(path) in companions else None,
        companions=tuple(companions),
        sha256=digest_of(digests) if companions else digests[0],
    )


def _model_formats() -> list[FileFormat]:
    models = [each for each in file_formats() if each.role in (Role.SOURCE, Role.CONVERTED)]
    models.sort(key=lambda each: (*_FIRST, each.name).index(each.name))
    return sorted(models, key=lambda each: each.role != Role.SOURCE)
