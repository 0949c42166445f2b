"""The rules for Paddle's operators on images."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from ..errors import ConversionError
from . import lowering as low
from .program import Call, Rule


def sizes_from(c: Call, attribute: str, *slots: str) -> str:
    """An int64 vector, from the first slot that is filled, or else from the attribute."""
    tensors = next((c.inputs[slot] for slot in (*slots, attribute) if slot in c.inputs), None)
    if tensors is None:
        return low.vector(c.builder, c.attributes[attribute])
    return low.vector(c.builder, [low.cast(c.builder, x, "int64") for x in tensors])


def _check_layout(c: Call) -> None:
    for attribute in ("data_format", "data_layout"):
        c.choice(attribute, "NCHW", "AnyLayout", "NCDHW", "NCL", "NC")


def _window(c: Call) -> dict[str, Any]:
    _check_layout(c)
    window = {"strides": c.attributes["strides"]}
    algorithm = c.choice("padding_algorithm", "EXPLICIT", "VALID", "SAME")
    if algorithm == "SAME":
        return window | {"auto_pad": "same_upper"}
    pads = c.attributes["paddings"] if algorithm == "EXPLICIT" else [0, 0]
    return window | {"pads": pads * 2 if len(pads) == 2 else pads[0::2] + pads[1::2]}


def _conv(op: str, c: Call) -> str:
    window = _window(c) | {"group": c.get("groups", 1)}
    if "auto_pad" not in window:  # Paddle's SAME ignores dilation.
        window["dilations"] = c.get("dilations", (1, 1))
    if op == "ConvTranspose":
        c.choice("padding_algorithm", "EXPLICIT", "VALID")
        if c.numbers("output_size", "output_size"):
            raise ConversionError("output_size is not supported")
        window["output_padding"] = c.get("output_padding") or (0, 0)
    return c.builder.add(op, c["Input"], c.weight("Filter"), *c.optional("Bias"), **window)


def _pool(c: Call) -> str:
    b, x, kernel = c.builder, c["X"], c.numbers("ksize", "ksize")
    average = c.choice("pooling_type", "max", "avg") == "avg"
    op, window = "AveragePool" if average else "MaxPool", _window(c)
    if c.get("global_pooling") or c.get("adaptive"):
        cells = [1, 1] if c.get("global_pooling") else kernel
        if cells == [1, 1]:
            return low.reduction(b, "mean" if average else "max", x, (2, 3), keep=True)
        sizes = list(zip(b.shape(x)[2:], cells, strict=True))
        if not all(size and size % count == 0 for size, count in sizes):
            raise ConversionError("adaptive pooling needs fixed sizes that its output's divide")
        kernel = [size // count for size, count in sizes if size]
        return b.add(op, x, kernel=kernel, strides=kernel)
    if average:
        window["count_include_pad"] = not c.get("exclusive", True)
    return b.add(op, x, kernel=kernel, ceil_mode=c.get("ceil_mode", 0), **window)


def _batch_norm(c: Call) -> str:
    _check_layout(c)
    mean, variance = c.constant("Mean"), c.constant("Variance")
    (gain,) = c.optional("Scale") or [np.ones_like(mean)]
    (bias,) = c.optional("Bias") or [np.zeros_like(mean)]
    return low.batch_norm(c.builder, c["X"], [gain, bias, mean, variance], c.get("epsilon", 1e-5))


def _interpolate(mode: str, c: Call) -> str:
    _check_layout(c)
    how = {"mode": mode}
    if c.get("align_corners"):
        how |= {"coordinates": "align_corners", "rounding": "round_prefer_ceil"}
    elif mode == "linear" and c.get("align_mode") == 0:
        how["coordinates"] = "pytorch_half_pixel"
    if "SizeTensor" in c.inputs or "OutSize" in c.inputs:
        return c.builder.add("Resize", c["X"], sizes_from(c, "", "SizeTensor", "OutSize"), **how)
    scales = c.numbers("scale", "Scale")
    if scales and min(scales) > 0:
        return c.builder.add("Resize", c["X"], scales=(scales[0], scales[-1]), **how)
    return c.builder.add("Resize", c["X"], [c.attributes["out_h"], c.attributes["out_w"]], **how)


def _prelu(c: Call) -> str:
    _check_layout(c)
    c.choice("mode", "all", "channel")
    return low.prelu(c.builder, c["X"], low.by_channel(c.builder, c["X"], c.constant("Alpha")))


def _pad(c: Call) -> str:
    pads = c.numbers("paddings", "Paddings")
    (value,) = c.numbers("pad_value", "pad_value", [c.get("value", 0)])
    mode = c.choice("mode", "constant", "reflect", "replicate").replace("replicate", "edge")
    sides = list(zip(pads[::2], pads[1::2], strict=True))
    if "data_format" in c.attributes:  # `pad3d` lists the image's axes only, the last first.
        _check_layout(c)
        sides = [(0, 0), (0, 0), *reversed(sides)]
    return low.pad(c.builder, c["X"], sides, mode, value)


def _group_norm(c: Call) -> str:
    _check_layout(c)
    gain, bias = c.constant("Scale"), c.constant("Bias")
    groups = c.get("groups", gain.size)  # `instance_norm` has none.
    return low.group_norm(c.builder, c["X"], groups, gain, bias, c.get("epsilon", 1e-5))


def _pixel_shuffle(c: Call) -> str:
    _check_layout(c)
    return low.depth_to_space(
        c.builder, c["X"], c.attributes["upscale_factor"], channels_first=True
    )


IMAGE_RULES: Mapping[str, Rule] = {
    "batch_norm": _batch_norm,
    "bilinear_interp": partial(_interpolate, "linear"),
    "bilinear_interp_v2": partial(_interpolate, "linear"),
    "conv2d": partial(_conv, "Conv"),
    "conv2d_transpose": partial(_conv, "ConvTranspose"),
    "depthwise_conv2d": partial(_conv, "Conv"),
    "depthwise_conv2d_transpose": partial(_conv, "ConvTranspose"),
    "group_norm": _group_norm,
    "instance_norm": _group_norm,
    "nearest_interp": partial(_interpolate, "nearest"),
    "nearest_interp_v2": partial(_interpolate, "nearest"),
    "pad": _pad,
    "pad3d": _pad,
    "pixel_shuffle": _pixel_shuffle,
    "pool2d": _pool,
    "prelu": _prelu,
}
