"""A file that holds tensors, read a tile at a time. Mapping it would count as resident memory."""

from __future__ import annotations

import math
import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..deferred import Array, Box, Constant, Deferred, Sizes, runs, settled, sizes_of
from ..errors import ConversionError


@dataclass(frozen=True)
class WeightFile:
    """It is opened anew for each tile, as a model may have more files than a process can open."""

    path: Path
    size: int
    modified: int

    @classmethod
    def at(cls, path: Path) -> WeightFile:
        status = path.stat()
        return cls(path.absolute(), status.st_size, status.st_mtime_ns)

    def tensor(self, offset: int, dtype: np.dtype[Any], shape: Sizes) -> Constant:
        """Row-major and little-endian. Raises `EOFError` if the file ends too early."""
        if min((offset, *shape)) < 0:
            raise ValueError("a size or an offset is negative")
        if offset + math.prod(shape) * dtype.itemsize > self.size:
            raise EOFError(f"{self.path.name} is cut short")
        read = partial(self._read, offset, dtype.newbyteorder("<"), shape)
        return settled(Deferred(shape, dtype, read, reshape=partial(self.tensor, offset, dtype)))

    def _read(self, offset: int, dtype: np.dtype[Any], shape: Sizes, box: Box) -> Array:
        tile, starts = np.empty(sizes_of(box), dtype), runs(shape, box)
        try:
            with self.path.open("rb", buffering=0) as file:
                for start, run in zip(starts, tile.reshape(len(starts), -1), strict=True):
                    os.preadv(file.fileno(), [run.data], offset + start * dtype.itemsize)
                status = os.fstat(file.fileno())
        except OSError as error:
            raise ConversionError(f"{self.path}: {error.strerror}") from error
        if (status.st_size, status.st_mtime_ns) != (self.size, self.modified):
            raise ConversionError(f"{self.path}: it changed while it was being read; try again")
        return tile
