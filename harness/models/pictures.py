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
_OVERSHOOT = 0.25  # resampling rings past black and white
_DARKEST = 16  # floats that end below this may be a bright picture or a dark one


class PictureAxes(NamedTuple):
    """Which axis is which, in a batch of pictures."""

    channels: int
    height: int
    width: int


def layout(shape: Sequence[int | None]) -> PictureAxes | None:
    """NCHW or NHWC, or None for a tensor that holds no pictures. An open size fits anything."""
    if len(shape) != 4:
        return None
    nchw, nhwc = PictureAxes(1, 2, 3), PictureAxes(3, 1, 2)
    for axes, channels in ((nchw, (1, 3)), (nhwc, (1, 3)), (nchw, (None,))):
        sides = (shape[axes.height], shape[axes.width])
        if shape[axes.channels] in channels and all(not n or n >= _SMALLEST_SIDE for n in sides):
            return axes
    return None


def load(path: Path) -> Image.Image:
    """Upright, in 8-bit RGB, and on white where it is transparent."""
    image = _opened(path)
    if image.mode.startswith(("I", "F")):  # which Pillow's own conversion clips at 255
        image = _in_eight_bits(image, path)
    image = image.convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")


def load_mask(path: Path, height: int, width: int) -> NDArray[np.bool_]:
    """The pixels that are not 0. In a palette, that is the index and not its colour."""
    image = _opened(path)
    image = image if len(image.getbands()) == 1 else image.convert("RGB")
    x = np.atleast_3d(np.asarray(image.resize((width, height), Image.Resampling.NEAREST))).max(-1)
    # JPEG leaves faint values around a white shape.
    return np.asarray(x > 127 if _is_jpeg(path) else x != 0)


def _is_jpeg(path: Path) -> bool:
    with Image.open(path) as opened:
        return opened.format == "JPEG"


def _opened(path: Path) -> Image.Image:
    try:
        with Image.open(path) as opened:
            opened.load()
            return ImageOps.exif_transpose(opened)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise UsageError(
            f"cannot read {path} ({error}). A sample is a picture or a .npy file."
        ) from None


def _in_eight_bits(image: Image.Image, path: Path) -> Image.Image:
    """No file says what its white is, so that is the least usual one that its values allow."""
    x = np.asarray(image)
    low, high = x.min(), x.max()
    if image.mode == "F" and low >= -_OVERSHOOT and high <= 1 + _OVERSHOOT:
        levels = x * 255
    elif (
        image.mode == "F" and low >= -255 * _OVERSHOOT and _DARKEST < high <= 255 * (1 + _OVERSHOOT)
    ):
        levels = x
    elif image.mode != "F" and low >= 0 and high < 1 << 16:
        levels = x >> 8 if high > 255 else x
    else:
        raise UsageError(
            f"{path} has values from {low:g} to {high:g}, so it is not clear what white is. "
            "Save it with 8 or 16 bits, or as floats from 0 to 1."
        )
    if "transparency" in image.info:
        levels = np.where(x == image.info["transparency"], 255, levels)
    return Image.fromarray(levels.round().clip(0, 255).astype(np.uint8))


def width_at(image: Image.Image, height: int) -> int:
    return max(1, round(image.width * height / image.height))


def middle(image: Image.Image, aspect: float, share: float) -> Image.Image:
    """That share of the largest box of that aspect, as ImageNet's models are evaluated."""
    height = share * min(image.height, image.width / aspect)
    width, height = max(1, round(height * aspect)), max(1, round(height))
    left, top = (image.width - width) // 2, (image.height - height) // 2
    return image.crop((left, top, left + width, top + height))


def fit(image: Image.Image, height: int, width: int, *, keep_aspect: bool) -> Image.Image:
    """Stretched to that size; a line of text is instead padded on the right, with mid-grey."""
    used = min(width, width_at(image, height)) if keep_aspect else width
    canvas = Image.new("RGB", (width, height), "grey")
    canvas.paste(image.resize((used, height), Image.Resampling.BILINEAR))
    return canvas


def tensor(
    images: Sequence[Image.Image], shape: Sequence[int], dtype: str, pixels: Pixels
) -> NDArray[Any]:
    """A batch of pictures that already have the right size. Integer types get raw pixels.

    For int8 they are moved down by 128, as quantised models take them.
    """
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
    elif dtype == "int8":
        x = x.astype(np.int16) - 128
    return np.ascontiguousarray(np.moveaxis(x, -1, axes.channels), dtype)


def thumbnail(x: NDArray[Any], pixels: Pixels) -> Image.Image | None:
    """What the model sees: the batch's pictures, one under another."""
    if (axes := layout(x.shape)) is None:
        return None
    values = np.concatenate(np.moveaxis(x, axes.channels, -1)) * np.ones(3)
    if x.dtype.kind == "f":
        values = (values * pixels.std + pixels.mean) * 255
    elif x.dtype == np.int8:
        values += 128
    values = np.nan_to_num(values[..., ::-1] if pixels.bgr else values)
    image = Image.fromarray(values.clip(0, 255).round().astype(np.uint8))
    image.thumbnail(_THUMBNAIL)
    return image.quantize(32)  # reports embed these
