"""The architecture of `ocr_rec`, written once for each framework that trains or exports it.

The Paddle export imports this file from another environment, so it imports nothing of ours.
"""

from __future__ import annotations

from typing import Protocol, TypeVar

T = TypeVar("T")

ALPHABET = "0123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz-.:/#+"
"""What `ocr_rec` reads, from class 1 on; class 0 is CTC's blank. I, O and l look like 1 and 0."""

EPSILON = 1e-5
"""Of every normalisation."""


class Layers(Protocol[T]):
    """A framework's operators. A layer with weights finds them under its `name`."""

    def conv_norm(
        self, name: str, x: T, shape: tuple[int, int, int], stride: tuple[int, int], groups: int
    ) -> T:
        """A padded convolution and a batch norm. `shape` is (out, in per group, kernel size)."""

    def linear(self, name: str, x: T, shape: tuple[int, int]) -> T:
        """`shape` is (in, out)."""

    def layer_norm(self, name: str, x: T, size: int) -> T: ...
    def hard_swish(self, x: T) -> T: ...
    def swish(self, x: T) -> T: ...
    def softmax(self, x: T) -> T: ...
    def add(self, a: T, b: T) -> T: ...
    def scale(self, x: T, factor: float) -> T: ...
    def matmul(self, a: T, b: T) -> T: ...
    def average_pool(self, x: T, kernel: tuple[int, int]) -> T: ...
    def transpose(self, x: T, order: tuple[int, ...]) -> T: ...
    def reshape(self, x: T, shape: tuple[int, ...]) -> T:
        """A 0 keeps the size of that axis."""


# Channels, kernel size and stride. They leave 3 rows of 48, and a column for every 4.
_STAGES = ((32, 3, (2, 2)), (64, 3, (2, 1)), (64, 3, (1, 1)), (96, 3, (2, 1)), (96, 5, (1, 1)))
_WIDTH, _HEADS = 96, 4


def ocr_rec_logits(layers: Layers[T], x: T) -> T:
    """From images [N, 3, 48, W] to a score for each class, [N, W / 4, classes]."""
    channels = 16
    x = layers.hard_swish(layers.conv_norm("stem", x, (channels, 3, 3), (2, 2), 1))
    for index, (wider, kernel, stride) in enumerate(_STAGES):
        x = layers.conv_norm(f"stage{index}.depthwise", x, (channels, 1, kernel), stride, channels)
        x = layers.hard_swish(x)
        x = layers.conv_norm(f"stage{index}.pointwise", x, (wider, channels, 1), (1, 1), 1)
        x = layers.hard_swish(x)
        channels = wider
    x = layers.average_pool(x, (3, 1))
    x = layers.transpose(layers.reshape(x, (0, _WIDTH, -1)), (0, 2, 1))
    x = layers.add(x, _attention(layers, layers.layer_norm("attention.norm", x, _WIDTH)))
    hidden = layers.layer_norm("mix.norm", x, _WIDTH)
    hidden = layers.swish(layers.linear("mix.up", hidden, (_WIDTH, 2 * _WIDTH)))
    x = layers.add(x, layers.linear("mix.down", hidden, (2 * _WIDTH, _WIDTH)))
    x = layers.layer_norm("head.norm", x, _WIDTH)
    return layers.linear("head", x, (_WIDTH, len(ALPHABET) + 1))


def ocr_rec(layers: Layers[T], x: T) -> T:
    return layers.softmax(ocr_rec_logits(layers, x))


def _attention(layers: Layers[T], x: T) -> T:
    depth = _WIDTH // _HEADS

    def heads(name: str, order: tuple[int, ...]) -> T:
        projected = layers.linear(f"attention.{name}", x, (_WIDTH, _WIDTH))
        return layers.transpose(layers.reshape(projected, (0, -1, _HEADS, depth)), order)

    query = layers.scale(heads("query", (0, 2, 1, 3)), depth**-0.5)
    weights = layers.softmax(layers.matmul(query, heads("key", (0, 2, 3, 1))))
    mixed = layers.transpose(layers.matmul(weights, heads("value", (0, 2, 1, 3))), (0, 2, 1, 3))
    return layers.linear("attention.out", layers.reshape(mixed, (0, -1, _WIDTH)), (_WIDTH, _WIDTH))
