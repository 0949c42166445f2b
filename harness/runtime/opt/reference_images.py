"""The reference interpreter's operators on images: convolutions, pools and resizing."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from .graph import Array
from .windows import Window, slide, spread


def _taps(x: Array, rows: Window, columns: Window, fill: float) -> Iterator[Array]:
    """For each position in the kernel, what it sees from every window."""
    pads = [
        (w.before, max(w.reach - w.before - size, 0))
        for w, size in zip((rows, columns), x.shape[-2:], strict=True)
    ]
    if np.any(pads):
        x = np.pad(x, [(0, 0)] * (x.ndim - 2) + pads, constant_values=fill)
    for i, j in product(range(rows.kernel), range(columns.kernel)):
        yield x[..., rows.tap(i), columns.tap(j)]


def _windows(x: Array, kernel: Sequence[int], window: Mapping[str, Any]) -> tuple[Window, Window]:
    return slide(x.shape[2], kernel[0], 0, window), slide(x.shape[3], kernel[1], 1, window)


def _conv(
    x: Array, weight: Array, bias: Array | None = None, *residual: Array, group: int, **window: Any
) -> Array:
    channels, depth = weight.shape[:2]
    rows, columns = _windows(x, weight.shape[2:], window)
    batch = len(x)
    # Tap first, and contiguous, or numpy multiplies without BLAS.
    filters = np.moveaxis(weight.reshape(group, channels // group, depth, -1), -1, 0).copy()
    y = np.zeros((batch, group, channels // group, rows.count * columns.count), np.float32)
    for w, tap in zip(filters, _taps(x, rows, columns, 0), strict=True):
        seen = np.ascontiguousarray(tap).reshape(batch, group, depth, y.shape[-1])
        y += w * seen if depth == 1 else w @ seen
    image = y.reshape(batch, channels, rows.count, columns.count)
    return sum(residual, image if bias is None else image + bias[:, None, None])


def _conv_int8(
    x: Array, weight: Array, bias: Array, factor: Array, lowest: Array, *rest: Array, **window: Any
) -> Array:
    low = lowest[:, None, None]
    levels = np.clip(np.rint(x * factor[:, None, None]), low, low + 255)
    return _conv(levels, weight, bias, *rest, group=1, **window)


def _conv_transpose(
    x: Array, weight: Array, bias: Array | None = None, *, group: int, **window: Any
) -> Array:
    batch, _, height, width = x.shape
    rows = spread(height, weight.shape[2], 0, window)
    columns = spread(width, weight.shape[3], 1, window)
    bottom, right = rows.reach - rows.after, columns.reach - columns.after
    size = max(rows.reach, bottom), max(columns.reach, right)
    y = np.zeros((batch, weight.shape[1] * group, *size), np.float32)
    seen = x.reshape(batch, group, len(weight) // group, height * width)
    for i, j in product(range(rows.kernel), range(columns.kernel)):
        w = weight[:, :, i, j].reshape(group, -1, weight.shape[1]).swapaxes(1, 2).copy()
        y[..., rows.tap(i), columns.tap(j)] += (w @ seen).reshape(batch, -1, height, width)
    image = y[..., rows.before : bottom, columns.before : right]
    return image if bias is None else image + bias[:, None, None]


def _max_pool(x: Array, *, kernel: Sequence[int], **window: Any) -> Array:
    return np.asarray(np.max(list(_taps(x, *_windows(x, kernel, window), -np.inf)), axis=0))


def _average_pool(
    x: Array, *, kernel: Sequence[int], count_include_pad: int, **window: Any
) -> Array:
    rows, columns = _windows(x, kernel, window)

    def counts(w: Window, size: int) -> Array:
        seen = np.add.outer(np.arange(w.count) * w.stride - w.before, np.arange(w.kernel))
        low, high = (-w.before, size + w.after) if count_include_pad else (0, size)
        return np.asarray(((seen >= low) & (seen < high)).sum(axis=1), np.float32)

    total = np.sum(list(_taps(x, rows, columns, 0)), axis=0)
    return np.asarray(total / np.outer(counts(rows, x.shape[2]), counts(columns, x.shape[3])))


_ROUNDINGS: Mapping[str, Callable[[Array], Array]] = {
    "floor": np.floor,
    "ceil": np.ceil,
    "round_prefer_floor": lambda at: np.ceil(at - 0.5),
    "round_prefer_ceil": lambda at: np.floor(at + 0.5),
}


def _resize(
    x: Array,
    size: Array | None = None,
    *,
    scales: Sequence[float],
    mode: str,
    coordinates: str,
    rounding: str,
) -> Array:
    for axis in (2, 3):
        # In float32, as runtimes do it: the rounding decides which neighbour is nearest.
        old = x.shape[axis]
        scale = np.float32(scales[axis - 2])
        new = int(old * scale) if size is None else int(size[axis - 2])
        if size is not None:
            scale = np.float32(new) / old
        at: Array = np.arange(new, dtype=np.float32)
        if coordinates == "align_corners":
            at = at * (old - 1) / max(new - 1, 1)
        elif coordinates == "asymmetric":
            at = at / scale
        elif coordinates == "half_pixel" or new > 1:
            at = (at + 0.5) / scale - 0.5
        at = np.clip(at, 0, old - 1)
        if mode == "nearest":
            x = x.take(_ROUNDINGS[rounding](at).astype(int), axis)
        else:
            low = at.astype(int)
            share = (at - np.floor(at)).reshape(-1, *[1] * (3 - axis))
            x = x.take(low, axis) * (1 - share) + x.take(np.minimum(low + 1, old - 1), axis) * share
    return x


IMAGE_KERNELS: Mapping[str, Callable[..., Array]] = {
    "Conv": _conv,
    "ConvInt8": _conv_int8,
    "ConvTranspose": _conv_transpose,
    "MaxPool": _max_pool,
    "AveragePool": _average_pool,
    "Resize": _resize,
}
