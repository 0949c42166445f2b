"""Finds a model's files, and reads them as their content says."""

from __future__ import annotations

import re
from pathlib import Path

from ..errors import ConversionError, MissingFileError
from ..nb import MAGIC
from .program import SourceModel

# Protobuf has no magic numbers, so these are each format's first fields.
_MARKS = {
    "onnx": rb"\x08[\x01-\x7f][\x12\x1a\x22\x28\x32\x3a\x42]",  # IR version, then the next tag.
    "pdmodel": rb"\x0a.{1,5}\x08\x00\x10",  # A block, whose index is 0.
    "paddle-json": rb'(\xef\xbb\xbf)?\s*\{\s*"(base_code|program)"',
}


def read_model(path: Path, weights: Path | None = None) -> SourceModel:
    """Read a model's file, or the one model in a folder, whatever operators it uses.

    A Paddle model's `weights` are looked for beside it by default, and read only for its graph.
    """
    file = _model_in(path) if path.is_dir() else path
    start = _start(file)
    # Imported on demand: loading onnx takes longer than converting a Paddle model.
    if format_of(start) == "onnx":
        from .onnx_file import read_onnx

        return read_onnx(file)
    if format_of(start) == "pdmodel":
        from .pdmodel_file import read_pdmodel

        return read_pdmodel(file, weights or _weights_beside(file))
    if format_of(start) == "paddle-json":
        from .paddle_json_file import read_paddle_json

        return read_paddle_json(file, weights or _weights_beside(file))
    raise ConversionError(f"{file}: {_what_it_is(start)}; give an ONNX or a Paddle inference model")


def format_of(start: bytes) -> str | None:
    """`onnx`, `pdmodel`, `paddle-json` or None, going by a file's first 64 bytes."""
    return next((name for name, mark in _MARKS.items() if re.match(mark, start, re.DOTALL)), None)


def _start(file: Path) -> bytes:
    try:
        with file.open("rb") as stream:
            return stream.read(64)
    except OSError as error:
        raise MissingFileError(f"{file}: {error.strerror}") from error


def _model_in(folder: Path) -> Path:
    patterns = ("*.pdmodel", "*.json", "__model__", "model", "*.onnx")
    for pattern in patterns:
        found = sorted(file for file in folder.glob(pattern) if file.is_file())
        if pattern == "*.json":  # Most such files are settings.
            found = [file for file in found if format_of(_start(file))]
        if len(found) > 1:
            names = ", ".join(file.name for file in found)
            raise ConversionError(f"{folder}: holds several models ({names}); name one of them")
        if found:
            return found[0]
    raise MissingFileError(f"{folder}: holds no model (looked for {', '.join(patterns)})")


def _weights_beside(model: Path) -> Path:
    legacy = {"__model__": "__params__", "model": "params"}
    combined = model.with_name(legacy.get(model.name, f"{model.stem}.pdiparams"))
    # Paddle 1 by default saved each weight in a file of its own.
    return model.parent if model.name == "__model__" and not combined.exists() else combined


def _what_it_is(start: bytes) -> str:
    if not start:
        return "the file is empty"
    if start.startswith(MAGIC):
        return "already converted"
    if start.startswith(b"version https://git-lfs"):
        return "a Git LFS pointer (run `git lfs pull`)"
    return "not a model"
