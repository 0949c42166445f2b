"""The names of a model's classes, from wherever its makers keep them."""

from collections.abc import Sequence
from pathlib import Path

from harness.core.errors import UsageError
from harness.core.model import Model, Source, Task
from harness.formats import inspected


def class_files(model: Model, sources: Sequence[Source]) -> list[Path]:
    """What `class_names` reads, apart from the model."""
    settings = [path for path in map(_settings, sources) if path.is_file()]
    return [model.labels] if model.labels else settings * (model.task == Task.TEXT)


def class_names(model: Model, sources: Sequence[Source]) -> list[str]:
    """By class number; empty where they are not known."""
    if model.task != Task.TEXT:
        return _listed(model)
    found = (_characters(model, source) for source in sources)
    characters = _listed(model) or next(filter(None, found), [])
    # PP-OCR's convention: CTC's blank comes before the dictionary, and a space after it.
    return ["", *characters, " "] if characters else []


def _listed(model: Model) -> list[str]:
    if model.labels is None:
        return []
    try:
        return model.labels.read_text("utf-8-sig").rstrip("\n").split("\n")
    except UnicodeDecodeError:
        raise UsageError(f"{model.labels} is not UTF-8 text. Save it as that.") from None


def _settings(source: Source) -> Path:
    return source.path.with_name("inference.yml")


def _characters(model: Model, source: Source) -> list[str]:
    if model.exports[source.export].builtin:
        from harness.models.builtin.recogniser import ALPHABET

        return list(ALPHABET)
    if noted := inspected(source.path).metadata.get("character"):
        return noted.splitlines()
    if _settings(source).is_file():
        from harness.config.document import Document

        match Document(_settings(source)).data:
            case {"PostProcess": {"character_dict": [*characters]}}:
                return ["" if each is None else str(each) for each in characters]
    return []
