"""Which model a file or a folder holds. The content decides, whatever the name says."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from harness.core.cache import cached
from harness.core.digest import file_digest
from harness.core.errors import UsageError
from harness.core.model import Format, check_size
from harness.models.recipe import recipe

SUFFIXES = {".pdmodel": Format.PDMODEL, ".json": Format.PADDLE_JSON, ".onnx": Format.ONNX}

_LEGACY_PARAMS = {"__model__": "__params__", "model": "params"}


def models_at(place: Path, claimed: Format | None) -> Iterator[tuple[Format, Path, Path | None]]:
    """The format, file and Paddle weights of each form of the model at `place`.

    `claimed` stands for a file that cannot be read, so that its converter gets to say why.
    """
    for path in one_of_each(place) if place.is_dir() else [place]:
        if re.search(r"[\t\n]", path.name):  # they part the fields of a request to a worker
            raise UsageError(f"{str(path)!r} has a tab or a line break in its name. Rename it.")
        try:
            check_size(path, *filter(Path.is_file, [_params(path)]))
            detected, companions = _identify(path)
        except OSError as error:
            raise UsageError(f"cannot read the model {path}: {error.strerror}.") from None
        kind = (claimed or detected) if Format.ARTIFACT in (claimed, detected) else detected
        if kind == Format.ONNX and companions:
            path = _in_one_file(path, [path.parent / name for name in companions])
        params = _params(path)
        paddle = kind in (Format.PDMODEL, Format.PADDLE_JSON)
        yield kind, path, params if paddle and params.is_file() else None


def candidates(folder: Path) -> list[list[Path]]:
    """A folder's model files, a list for each kind. Converted ones count only without a source."""
    kinds = [
        [*folder.glob("*.pdmodel"), *(folder / name for name in _LEGACY_PARAMS)],
        [path for path in folder.glob("*.json") if _params(path).exists()],
        folder.glob("*.onnx"),
    ]
    found = [sorted(filter(Path.is_file, kind)) for kind in kinds]
    return [paths for paths in (found if any(found) else [sorted(folder.glob("*.nb"))]) if paths]


def one_of_each(folder: Path) -> list[Path]:
    kinds = candidates(folder)
    if not kinds:
        raise UsageError(
            f"{folder} holds no model (.onnx, .pdmodel, .json with .pdiparams, or .nb). "
            "Name the model's file."
        )
    for paths in kinds:
        if len(paths) > 1:
            names = ", ".join(path.name for path in paths)
            raise UsageError(f"{folder} holds several models ({names}). Name one of them.")
    return [paths[0] for paths in kinds]


def _params(path: Path) -> Path:
    return path.with_name(_LEGACY_PARAMS.get(path.name, f"{path.stem}.pdiparams"))


def _identify(path: Path) -> tuple[Format, list[str]]:
    """Remembered, since parsing a model and loading its parser would slow every warm case."""
    if path.suffix == ".pdiparams":
        raise UsageError(f"{path} holds only weights. Give its folder, or the model beside it.")

    def make(folder: Path) -> None:
        (folder / "format.json").write_text(json.dumps(_parse(path)))

    key = (file_digest(path), recipe("models/files.py", "runtime/opt/readers"))
    kind, companions = json.loads(
        (cached("formats", path.name, key, make) / "format.json").read_bytes()
    )
    return Format(kind), companions


def _parse(path: Path) -> tuple[str, list[str]]:
    """The format, and the files in which an ONNX model keeps its weights."""
    import onnx
    from google.protobuf.message import DecodeError

    from harness.runtime.opt.errors import ConversionError
    from harness.runtime.opt.readers import read_model

    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
    except DecodeError:
        model = onnx.ModelProto()
    if model.graph.output and model.opset_import:
        entries = (entry for tensor in model.graph.initializer for entry in tensor.external_data)
        return Format.ONNX, sorted({entry.value for entry in entries if entry.key == "location"})
    try:
        return read_model(path).format, []
    except ConversionError:
        return Format.ARTIFACT, []


def _in_one_file(path: Path, companions: list[Path]) -> Path:
    """A worker is given one file, so external weights move into it."""
    if missing := [each for each in companions if not each.is_file()]:
        raise UsageError(f"{path} keeps its weights in {missing[0]}. Put that file there.")
    check_size(path, *companions)

    def make(folder: Path) -> None:
        import onnx

        try:
            onnx.save(onnx.load(path, format="protobuf"), folder / path.name, format="protobuf")
        except (ValueError, onnx.checker.ValidationError) as error:
            raise UsageError(f"cannot join {path} with its external weights: {error}") from None

    key = [file_digest(each) for each in (path, *companions)]
    return cached("models", path.stem, (path.name, key), make) / path.name
