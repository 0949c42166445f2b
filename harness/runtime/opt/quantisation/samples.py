"""Reads calibration inputs."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from ..errors import ConversionError, MissingFileError, about
from ..graph import Array, Port
from ..reference import checked_input


def read_samples(path: Path, inputs: Sequence[Port]) -> list[dict[str, Array]]:
    """From a file, or a folder of them: an `.npy` for one input, an `.npz` for several by name."""
    files = sorted(path.glob("*.np[yz]")) if path.is_dir() else [path]
    if not files:
        raise MissingFileError(f"{path}: holds no .npy or .npz file to calibrate with")
    return [_sample(file, inputs) for file in files]


def _sample(file: Path, inputs: Sequence[Port]) -> dict[str, Array]:
    try:
        with file.open("rb") as stream:
            loaded = np.load(stream)
            given = {inputs[0].name: loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    except OSError as error:
        raise MissingFileError(f"{file}: {error.strerror}") from error
    except (BadZipFile, EOFError, IndexError, ValueError) as error:
        raise ConversionError(f"{file}: not a whole .npy or .npz file") from error
    with about(file):
        return {port.name: checked_input(port, given) for port in inputs}
