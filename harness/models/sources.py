"""A model's files: found, generated, fetched or exported, and then cached."""

import logging
from collections.abc import Sequence
from pathlib import Path

from harness.core.cache import cached
from harness.core.digest import digest_of, file_digest
from harness.core.errors import NotApplicableError, UsageError, suggest
from harness.core.model import Export, Format, Model, Source
from harness.models import exporting, files, hub
from harness.models.recipe import recipe

log = logging.getLogger(__name__)

_BUILTIN = Path(__file__).with_name("builtin")


def source(
    model: Model,
    export: str | None = None,
    formats: Sequence[Format] = (Format.ONNX, Format.PDMODEL, Format.PADDLE_JSON, Format.ARTIFACT),
) -> Source:
    """The named export, or else the model's first in one of `formats`.

    An artifact needs no converter, so it suits any `formats`.
    """
    if export is not None and export not in model.exports:
        raise NotApplicableError(
            f'{model.name} has no export "{export}". {suggest(export, model.exports)}'
        )
    passed_over: set[Format] = set()
    for name in [export] if export else model.exports:
        promised = _promised_format(name, model.exports[name])
        if promised and promised not in (*formats, Format.ARTIFACT):
            passed_over.add(promised)
            continue
        found = _sources(model, name)
        for each in found:
            if each.format in (*formats, Format.ARTIFACT):
                return each
        passed_over |= {each.format for each in found}
    raise NotApplicableError(
        f"the converter reads {' or '.join(formats)}, but {export or model.name} is "
        f"{' or '.join(sorted(passed_over))}"
    )


def _promised_format(name: str, export: Export) -> Format | None:
    """The format, where it can be told without a download or an export."""
    if export.format or export.path:
        return export.format
    if export.hub:
        return files.SUFFIXES.get(Path(export.files[0]).suffix)
    return exporting.default_format(name, export)


def _sources(model: Model, name: str) -> list[Source]:
    export = model.exports[name]
    place = _place(f"{model.name}-{name}", name, export)
    if not place.exists():
        raise UsageError(f"{model.name}: there is no file or folder {place}. Correct the catalog.")
    return [
        Source(
            export=name,
            format=kind,
            path=path,
            params=params,
            sha256=_digest(path, params),
        )
        for kind, path, params in files.models_at(place, _promised_format(name, export))
    ]


def _digest(path: Path, params: Path | None) -> str:
    if params:
        return digest_of([file_digest(path), file_digest(params)])
    if path.name == "__model__":  # Paddle 1 may keep each weight in a file beside the program
        beside = sorted(filter(Path.is_file, path.parent.iterdir()))
        return digest_of({each.name: file_digest(each) for each in beside})
    return file_digest(path)


def _place(label: str, name: str, export: Export) -> Path:
    if export.hub:
        return hub.fetch(export) / export.files[0]
    if export.script:
        return exporting.run_script(label, name, export, export.script)
    if export.builtin:
        folder = _builtin(export.builtin)
        if _promised_format(name, export) == Format.ONNX:
            return folder / f"{export.builtin}.onnx"
        weights = folder / "weights.npz"
        export = export.but(needs=(weights, _BUILTIN / "recogniser.py"))
        script = _BUILTIN / "export_paddle.py"
        return exporting.run_script(label, name, export, script, str(export.builtin), weights)
    assert export.path
    return export.path


def _builtin(name: str) -> Path:
    def make(folder: Path) -> None:
        from harness.models.builtin import export_onnx

        log.info("generating %s (once)", name)
        export_onnx.write(name, folder)

    code = recipe("models/builtin", "models/drawing.py", "models/pictures.py")
    return cached("models", name, code, make)
