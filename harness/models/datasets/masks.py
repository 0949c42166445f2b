"""A mask's label, as polygons or as a picture, and how far an answer overlaps it."""

import json
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from harness.core.accuracy import LabelledSample
from harness.core.errors import UsageError
from harness.models import arrays, pictures
from harness.models.references.base import Array

_SHRINK = 0.4  # PP-OCR's detectors are trained to mark each region's core, at this ratio
_IGNORED = ("*", "###")  # PaddleOCR's transcriptions for text that nobody can read


class Polygon(NamedTuple):
    points: Array
    is_ignored: bool


def polygons(label: str, place: str) -> list[Polygon]:
    try:
        found = [
            Polygon(np.array(it["points"], float), it.get("transcription") in _IGNORED)
            for it in json.loads(label)
        ]
        if all(it.points.shape[1:] == (2,) and abs(it.points).max() < 1e6 for it in found):
            return found
    except (ValueError, TypeError, KeyError, RecursionError):
        pass
    raise UsageError(
        f"{place}: the label should be a mask's picture, or regions as PaddleOCR writes them: "
        '[{"points": [[x, y], ...]}, ...].'
    )


def overlap(sample: LabelledSample, y: Array, threshold: float) -> float:
    """Intersection over union. With a score for each of several classes, 0 is the background."""
    y = np.atleast_2d((y[0] if y.ndim == 4 else y).squeeze())
    found = y.argmax(int(np.argmin(y.shape))) > 0 if y.ndim == 3 else y > threshold
    if found.ndim != 2:
        return 0
    height, width = found.shape
    if sample.mask:
        wanted, counted = pictures.load_mask(sample.mask, height, width), np.asarray(True)
    else:
        wanted, counted = _drawn(sample, height, width)
    union = np.count_nonzero((found | wanted) & counted)
    return float(np.count_nonzero(found & wanted & counted) / union) if union else 1


def _drawn(sample: LabelledSample, height: int, width: int) -> tuple[Array, Array]:
    """The regions' cores, and the pixels that count."""
    path = next(iter(sample.files.values()))
    size = (width, height) if arrays.is_array(path) else pictures.load(path).size
    cores, counted = np.zeros((height, width), bool), Image.new("1", (width, height), 1)
    for points, is_ignored in polygons(sample.label, sample.name):
        corners = points * (width, height) / size
        if len(corners) < 3:
            continue
        if is_ignored:
            ImageDraw.Draw(counted).polygon(corners.ravel().tolist(), 0)
        else:
            cores |= _core(corners, height, width)
    return cores, np.asarray(counted)


def _core(corners: Array, height: int, width: int) -> Array:
    following = np.roll(corners, -1, axis=0)
    area = abs((corners[:, 0] * following[:, 1] - corners[:, 1] * following[:, 0]).sum()) / 2
    perimeter = np.linalg.norm(following - corners, axis=1).sum()
    margin = area * (1 - _SHRINK**2) / max(perimeter, 1)
    image = Image.new("1", (width, height))
    pen = ImageDraw.Draw(image)
    pen.polygon(corners.ravel().tolist(), 1)
    outline = np.concatenate([corners, corners[:2]]).ravel().tolist()
    pen.line(outline, 0, round(2 * min(margin, max(height, width))), joint="curve")
    return np.asarray(image)
