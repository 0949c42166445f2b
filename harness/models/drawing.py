"""Seeded pictures of text, in the font that Pillow carries."""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from harness.models.builtin.recogniser import ALPHABET

_LINE_HEIGHT = 48  # the sizes below are for a line of this height


def random_text(rng: np.random.Generator, length: int) -> str:
    return "".join(ALPHABET[index] for index in rng.integers(len(ALPHABET), size=length))


def line(
    rng: np.random.Generator, height: int, width: int, length: int | None = None
) -> tuple[Image.Image, str]:
    """One line of at most `length` characters, cut to what fits, and its text."""
    zoom = height / _LINE_HEIGHT
    font = _font(max(1, round(int(rng.integers(28, 35)) * zoom)))
    left, baseline = rng.uniform(2, 10) * zoom, rng.uniform(32, 38) * zoom
    text = random_text(rng, length or 3 * width // height + 1)
    while text and left + font.getlength(text) > width - 1:
        text = text[:-1]
    paper, ink = _colours(rng)
    image = Image.new("RGB", (width, height), paper)
    ImageDraw.Draw(image).text((left, baseline), text, ink, font, anchor="ls")
    return image, text


def page(rng: np.random.Generator, height: int, width: int) -> Image.Image:
    """Lines of several sizes and lengths, as a text detector expects them."""
    paper, ink = _colours(rng)
    image = Image.new("RGB", (width, height), paper)
    pen = ImageDraw.Draw(image)
    largest = max(4, min(28, height // 2))
    top = rng.uniform(0, largest / 2)
    while top < height:
        size = int(rng.integers(largest * 2 // 3, largest + 1))
        count = 1 + int(rng.uniform(0.4, 0.9) * width / size / 3)
        words = " ".join(random_text(rng, int(rng.integers(3, 8))) for _ in range(count))
        pen.text((rng.uniform(0, width / 6), top), words, ink, _font(size))
        top += size * rng.uniform(1.6, 2.4)
    return image


def _colours(rng: np.random.Generator) -> tuple[tuple[int, ...], tuple[int, ...]]:
    return tuple(rng.integers(190, 256, 3).tolist()), tuple(rng.integers(0, 80, 3).tolist())


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
