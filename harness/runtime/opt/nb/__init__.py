"""The `.nb` model file, as docs/internals/nb-format.md lays it out."""

from .layout import MAGIC, FormatError, Header
from .reader import Description, StoredTensor, describe, read
from .writer import write_to

__all__ = [
    "MAGIC",
    "Description",
    "FormatError",
    "Header",
    "StoredTensor",
    "describe",
    "read",
    "write_to",
]
