"""The names of a model's classes, from wherever its makers keep them."""

from harness.core.errors import UsageError
from harness.core.model import Format, Model, Source, Task
from harness.models.builtin.recogniser import ALPHABET


def class_names(model: Model, source: Source) -> list[str]:
    """By class number; empty where they are not known."""
    if model.task != Task.TEXT:
        return _listed(model)
    characters = _listed(model) or _characters(model, source)
    # PP-OCR's convention: CTC's blank comes before the dictionary, and a space after it.
    return ["", *characters, " "] if characters else []


def _listed(model: Model) -> list[str]:
    if model.labels is None:
        return []
    try:
        return model.labels.read_text("utf-8-sig").rstrip("\n").split("\n")
    except UnicodeDecodeError:
        raise UsageError(f"{model.labels} is not UTF-8 text. Save it as that.") from None


def _characters(model: Model, source: Source) -> list[str]:
    if model.exports[source.export].builtin:
        return list(ALPHABET)
    if source.format == Format.ONNX:
        import onnx

        entries = onnx.load(source.path, format="protobuf").metadata_props
        return next((it.value.splitlines() for it in entries if it.key == "character"), [])
    settings = source.path.with_name("inference.yml")
    if settings.is_file():
        from harness.config.document import Document

        match Document(settings).data:
            case {"PostProcess": {"character_dict": [*characters]}}:
                return ["" if each is None else str(each) for each in characters]
    return []
