"""ShuffleNetV2 x1.0, untrained: seeded weights, with batch norms calibrated on drawn pages.

Without calibration its outputs would fade below any tolerance, and all zeros would pass.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.core.model import Pixels
from harness.models import drawing, pictures
from harness.models.builtin.onnx_layers import OnnxLayers
from harness.models.sessions import onnx_session

CLASSES = 1000

_STAGES = ((116, 4), (232, 8), (464, 4))  # channels and blocks
_SEED, _PAGES = 2018, 8
# A random network whose ReLUs are half off is chaotic: it magnifies a rounding of its weights until
# the output is noise. With this bias they are mostly on, and it is about as calm as a trained one.
_BIAS = 1.0


def network(layers: OnnxLayers, x: str) -> str:
    def unit(name: str, x: str, wide: int, out: int, stride: int) -> str:
        x = layers.conv_norm(f"{name}.depthwise", x, (wide, 1, 3), (stride, stride), wide)
        return pointwise(f"{name}.pointwise", x, wide, out)

    def pointwise(name: str, x: str, wide: int, out: int) -> str:
        return layers.node("Relu", layers.conv_norm(name, x, (out, wide, 1), (1, 1), 1))

    channels = 24
    x = layers.node("Relu", layers.conv_norm("stem", x, (channels, 3, 3), (2, 2), 1))
    x = layers.node("MaxPool", x, kernel_shape=(3, 3), strides=(2, 2), pads=(1, 1, 1, 1))
    for stage, (wider, blocks) in enumerate(_STAGES):
        half = wider // 2
        for block in range(blocks):
            name = f"stage{stage}.{block}"
            if block == 0:
                left = unit(f"{name}.left", x, channels, half, 2)
                right = pointwise(f"{name}.entry", x, channels, half)
            else:
                left, right = (
                    layers.node("Slice", x, *map(layers.integers, (start, start + half, 1)))
                    for start in (0, half)
                )
                right = pointwise(f"{name}.entry", right, half, half)
            right = unit(f"{name}.right", right, half, half, 1 if block else 2)
            x = layers.node("Concat", left, right, axis=1)
            shuffled = layers.transpose(layers.reshape(x, (0, 2, half, -1)), (0, 2, 1, 3))
            x = layers.node("Reshape", shuffled, layers.node("Shape", x))
        channels = wider
    x = layers.node("GlobalAveragePool", pointwise("last", x, channels, 1024))
    return layers.linear("head", layers.reshape(x, (0, 1024)), (1024, CLASSES))


def weights() -> dict[str, NDArray[Any]]:
    """Every weight by name, in the order in which the layers use them."""
    rng = np.random.default_rng(_SEED)
    layers = _Calibration(rng)
    network(layers, "x")
    pages = [drawing.page(rng, 224, 224) for _ in range(_PAGES)]
    x = pictures.tensor(pages, (_PAGES, 3, 224, 224), "float32", Pixels())
    model = layers.model("calibration", x.shape, dict.fromkeys(layers.statistics, (1, "c", 1, 1)))
    values = onnx_session(model.SerializeToString()).run(None, {"x": x})
    measured = zip(layers.statistics.values(), values, strict=True)
    return layers.made | {name: value.ravel() for name, value in measured}


class _Calibration(OnnxLayers):
    """Draws each weight, and normalises by the batch's own statistics, which it outputs."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self.made: dict[str, NDArray[Any]] = {}
        self.statistics: dict[str, str] = {}  # the weight that each tensor measures
        super().__init__(self.made)

    def weight(self, name: str, *shape: int) -> str:
        value: NDArray[Any] = self._rng.standard_normal(shape, np.float32)
        if name == "head.weight":
            # Columns sum to zero, so that what all features share does not drown what differs.
            value = (value - value.mean(0)) / 8
        elif name.endswith(".weight"):
            value /= np.sqrt(value[0].size)
        elif name == "head.bias":
            value *= 0  # so that a runtime which loses the product answers plain zeros
        else:
            value = value / 10 + (_BIAS if name.endswith(".bias") else 1)
        self.made[name] = value
        return super().weight(name, *shape)

    def batch_norm(self, name: str, x: str, size: int) -> str:
        x, mean, variance = self.standardised(x, (0, 2, 3))
        x = self.node("Mul", x, self.weight(f"{name}.scale", size, 1, 1))
        x = self.add(x, self.weight(f"{name}.bias", size, 1, 1))
        for tensor, part in ((mean, "mean"), (variance, "variance")):
            self.statistics[tensor] = f"{name}.{part}"
            self.made[f"{name}.{part}"] = np.empty(0)  # keeps its place in the order
        return x
