"""Pictures to tensors, and back for the report."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from harness.core.errors import UsageError
from harness.core.model import Pixels

_SMALLEST_SIDE = 8
_THUMBNAIL = (480, 96)


class Layout(NamedTuple):
    """Which axis is which, in a batch of pictures."""

    channels: int
    height: int
    width: int


def layout(shape: Sequence[int | None]) -> Layout | None:
    """NCHW or NHWC, or None for a tensor that holds no pictures. An open size fits anything."""
    if len(shape) != 4:
        return None
    nchw, nhwc = Layout(1, 2, 3), Layout(3, 1, 2)
    for axes, channels in ((nchw, (1, 3)), (nhwc, (1, 3)), (nchw, (None,))):
        sides = (shape[axes.height], shape[axes.width])
        if shape[axes.channels] in channels and all(not n or n >= _SMALLEST_SIDE for n in sides):
            return axes
    return None


def load(path: Path) -> Image.Image:
    try:
        with Image.open(path) as opened:
            image = ImageOps.exif_transpose(opened).convert("RGBA")
    except (OSError, Image.DecompressionBombError) as error:
        raise UsageError(
            f"cannot read {path} ({error}). A sample is a picture or a .npy file."
        ) from None
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")


def fit(image: Image.Image, height: int, width: int, *, keep_aspect: bool) -> Image.Image:
    """Stretched to that size; a line of text is instead padded on the right, with mid-grey."""
    natural = max(1, round(image.width * height / image.height))
    used = min(width, natural) if keep_aspect else width
    canvas = Image.new("RGB", (width, height), "grey")
    canvas.paste(image.resize((used, height), Image.Resampling.BILINEAR))
    return canvas


def tensor(
    images: Sequence[Image.Image], shape: Sequence[int], dtype: str, pixels: Pixels
) -> NDArray[Any]:
    """A batch of pictures that already have the right size. Integer types get raw pixels."""
    axes = layout(shape)
    assert axes is not None
    grey = shape[axes.channels] == 1
    x = np.stack([np.asarray(image.convert("L" if grey else "RGB")) for image in images])
    if grey:
        x = x[..., None]
    if pixels.bgr:
        x = x[..., ::-1]
    if np.dtype(dtype).kind == "f":
        x = (x / 255 - pixels.mean[: x.shape[-1]]) / pixels.std[: x.shape[-1]]
    return np.ascontiguousarray(np.moveaxis(x, -1, axes.channels), dtype)


def thumbnail(x: NDArray[Any], pixels: Pixels) -> Image.Image | None:
    """What the model sees: the batch's pictures, one under another."""
    if (axes := layout(x.shape)) is None:
        return None
    values = np.concatenate(np.moveaxis(x, axes.channels, -1)) * np.ones(3)
    if x.dtype.kind == "f":
        values = (values * pixels.std + pixels.mean) * 255
    values = np.nan_to_num(values[..., ::-1] if pixels.bgr else values)
    image = Image.fromarray(values.clip(0, 255).round().astype(np.uint8))
    image.thumbnail(_THUMBNAIL)
    return image.quantize(32)  # reports embed these
