"""The user's `.npy` files, and numbers that must fit a tensor's type."""

from pathlib import Path

import numpy as np

from harness.core.errors import UsageError
from harness.models.references.base import Array


def is_array(path: Path) -> bool:
    return path.suffix.lower() == ".npy"


def load(path: Path) -> Array:
    """In this machine's byte order."""
    try:
        with path.open("rb") as file:
            x: Array = np.lib.format.read_array(file)
    except (OSError, ValueError, MemoryError) as error:
        raise UsageError(f"cannot read {path} ({error}). Write it with numpy.save.") from None
    if x.dtype.kind not in "biuf" or not x.size:
        raise UsageError(f"{path} holds no numbers ({x.dtype}, shape {x.shape}).")
    return np.asarray(x, x.dtype.name, order="C")


def load_golden(path: Path) -> Array:
    golden = load(path)
    if not np.isfinite(golden).all():
        raise UsageError(f"the golden {path} holds NaN or infinity, which no output can match.")
    return golden


def usual_type(x: Array) -> str:
    """For a tensor whose type nothing declares: numpy's default of float64 is seldom meant."""
    return "float32" if x.dtype.name == "float64" else x.dtype.name


def converted(x: Array, dtype: str, what: str) -> Array:
    """A float may be rounded to a narrower float, but no other value may change."""
    with np.errstate(all="ignore"):
        y = np.asarray(x).astype(dtype, order="C")
        changed = np.isfinite(x) & ~np.isfinite(y) if y.dtype.kind == "f" else y != x
    if changed.any():
        raise UsageError(
            f"{what} holds {x[changed].flat[0]}, which does not fit {dtype}. "
            "Give values that the type can hold."
        )
    return y
