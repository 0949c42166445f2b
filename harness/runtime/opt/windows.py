"""Where a convolution's or a pool's window lands along one image axis."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .errors import ConversionError


@dataclass(frozen=True)
class Window:
    kernel: int
    stride: int
    dilation: int
    before: int
    after: int
    count: int
    """The size of the output."""

    @property
    def reach(self) -> int:
        """How many padded elements the windows span."""
        return (self.count - 1) * self.stride + (self.kernel - 1) * self.dilation + 1

    def tap(self, offset: int) -> slice:
        """The padded elements that one position in the kernel sees, over all windows."""
        start = offset * self.dilation
        return slice(start, start + (self.count - 1) * self.stride + 1, self.stride)


def slide(size: int, kernel: int, axis: int, attributes: Mapping[str, Any]) -> Window:
    """Slide over `size` elements of image axis 0 (height) or 1 (width)."""
    stride = attributes["strides"][axis]
    dilation = attributes.get("dilations", (1, 1))[axis]
    extent = (kernel - 1) * dilation + 1
    if attributes["auto_pad"]:
        count = -(-size // stride)
        total = max((count - 1) * stride + extent - size, 0)
        before = total // 2 if attributes["auto_pad"] == "same_upper" else total - total // 2
        return Window(kernel, stride, dilation, before, total - before, count)
    before, after = attributes["pads"][axis::2]
    room = size + before + after - extent
    count = room // stride + 1
    if attributes.get("ceil_mode") and room % stride and count * stride < size + before:
        count += 1
    if count < 1:
        raise ConversionError(f"a window of {extent} does not fit in an axis of {size}")
    return Window(kernel, stride, dilation, before, after, count)


def spread(size: int, kernel: int, axis: int, attributes: Mapping[str, Any]) -> Window:
    """The window of a transposed convolution: it slides over the output, `size` times."""
    before, after = attributes["pads"][axis::2]
    after -= attributes["output_padding"][axis]
    stride, dilation = attributes["strides"][axis], attributes["dilations"][axis]
    window = Window(kernel, stride, dilation, before, after, size)
    if window.reach - before - after < 1:
        raise ConversionError(f"pads {list(attributes['pads'])} leave no output")
    return window
