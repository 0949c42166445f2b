"""A model's files: found, generated, fetched or exported, and then cached."""

import logging
from collections.abc import Collection, Sequence
from pathlib import Path

from harness.core.archives import unpacked
from harness.core.cache import cached
from harness.core.errors import NotApplicableError, UsageError, suggest, unknown_name
from harness.core.model import Export, Format, Model, Source
from harness.formats import Role, all_formats, file_formats, format_by_suffix, is_converted
from harness.models import exporting, files, hub
from harness.models.recipe import recipe

log = logging.getLogger(__name__)

_BUILTIN = Path(__file__).with_name("builtin")


class WrongFormatError(NotApplicableError):
    """A model has no export in any of the formats that were asked for."""

    def __init__(self, name: str, offered: Collection[Format], wanted: Sequence[Format]) -> None:
        words = ["a converted file" if it == Format.ARTIFACT else it for it in wanted]
        takes = " or ".join(dict.fromkeys(words))
        super().__init__(f"the build reads {takes}, but {name} is {' or '.join(sorted(offered))}")
        self.offered = offered


def source(
    model: Model, export: str | None = None, formats: Sequence[Format] | None = None
) -> Source:
    """The named export, or else the model's first in one of `formats`.

    Among `formats`, `Format.ARTIFACT` stands for any converted file. A file that nobody knows is
    the last resort of every build, since what the runtime makes of it is the test.
    """
    if export is not None and export not in model.exports:
        raise NotApplicableError(
            f'{model.name} has no export "{export}". {suggest(export, model.exports)}'
        )

    def suits(kind: str) -> bool:
        if formats is None:
            return True
        return kind in formats or (Format.ARTIFACT in formats and is_converted(kind))

    passed_over: set[Format] = set()
    unknown: list[tuple[Path, str]] = []
    for name in [export] if export else model.exports:
        promised = _promised_format(name, model.exports[name])
        if promised and promised != Format.ARTIFACT and not suits(promised):
            passed_over.add(promised)
            continue
        for path in files.models_at(_existing_place(model, name)):
            kind = files.format_of(path, promised)
            # A damaged file is taken for what its name says, or a sound export would hide it.
            meant = [each.name for each in file_formats() if path.suffix.lower() in each.suffixes]
            if suits(kind) or (kind == Format.ARTIFACT and any(map(suits, meant))):
                return files.source_at(path, kind, name)
            passed_over.add(kind)
            unknown += [(path, name)] if kind == Format.ARTIFACT else []
    for path, name in unknown:
        return files.source_at(path, Format.ARTIFACT, name)
    raise WrongFormatError(export or model.name, passed_over, formats or ())


def _promised_format(name: str, export: Export) -> Format | None:
    """The format, where it can be told without a download or an export."""
    if export.format and export.format not in (names := all_formats()):
        raise UsageError(f"export {name}: {unknown_name('format', export.format, names)}")
    if export.format or export.path:
        return export.format
    if export.hub:
        known = format_by_suffix(Path(export.files[0]))
        return Format(known.name) if known and known.role == Role.SOURCE else None
    return exporting.default_format(name, export)


def _existing_place(model: Model, name: str) -> Path:
    place = _place(f"{model.name}-{name}", name, model.exports[name])
    if not place.exists():
        raise UsageError(f"{model.name}: there is no file or folder {place}. Correct the catalog.")
    return place


def _place(label: str, name: str, export: Export) -> Path:
    if export.hub:
        return hub.fetch(export) / export.files[0]
    if export.script:
        return exporting.exported(label, name, export, export.script)
    if export.builtin:
        folder = _builtin(export.builtin)
        if _promised_format(name, export) == Format.ONNX:
            return folder / f"{export.builtin}.onnx"
        weights = folder / "weights.npz"
        export = export.but(needs=(weights, _BUILTIN / "recogniser.py"))
        script = _BUILTIN / "export_paddle.py"
        return exporting.exported_builtin(label, name, export, script, weights)
    assert export.path
    return unpacked(export.path)


def _builtin(name: str) -> Path:
    def make(folder: Path) -> None:
        from harness.models.builtin import export_onnx

        log.info("generating %s (once)", name)
        export_onnx.write(name, folder)

    code = recipe("models/builtin", "models/drawing.py", "models/pictures.py")
    return cached("models", name, code, make)
