"""The converter's errors."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class ConversionError(ValueError):
    """A model cannot be read, run or converted. The message is one line, for the user."""


class PathError(ConversionError):
    """A file is missing, or is in the way: wrong usage, which says nothing about the model."""


class MissingFileError(PathError):
    """A file is not there or cannot be opened."""


@contextmanager
def about(path: Path) -> Iterator[None]:
    """Names the file in the refusals that come from within."""
    try:
        yield
    except ConversionError as error:
        raise type(error)(f"{path}: {error}") from error
