"""The built-in models' weights and their ONNX form."""

from pathlib import Path

import numpy as np
import onnx

from harness.models.builtin import recogniser, shufflenet
from harness.models.builtin.onnx_layers import OnnxLayers


def write(name: str, folder: Path) -> None:
    """Fills `folder` with NAME.onnx, and with weights.npz for the other exports."""
    if name == "ocr_rec":
        weights = dict(np.load(Path(__file__).with_name("ocr_rec.npz")))
        layers = OnnxLayers(weights)
        y = recogniser.ocr_rec(layers, "x")
        classes = len(recogniser.ALPHABET) + 1
        model = layers.model(name, ("batch", 3, 48, "width"), {y: ("batch", "steps", classes)})
    else:
        weights = shufflenet.weights()
        layers = OnnxLayers(weights)
        y = shufflenet.network(layers, "x")
        x = ("batch", 3, "height", "width")
        model = layers.model(name, x, {y: ("batch", shufflenet.CLASSES)})
    np.savez(folder / "weights.npz", **weights)
    onnx.save(model, folder / f"{name}.onnx")
