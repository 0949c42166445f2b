"""How much of the allowed rounding noise onnxruntime uses on quantised ONNX files.

With 7-bit weights no product can saturate, so every ratio must be under 1. With 8-bit weights,
x86 without VNNI saturates, and that should be caught.

Run: python -m benchmarks.quantised_files
"""

import logging
import os
import tempfile
from pathlib import Path

import numpy as np
import onnx

from harness.analysis.tasks import accuracy
from harness.config.catalog import load_catalog
from harness.models.sources import source
from harness.models.workload import workload

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the library is loaded

SEEDS = 3
CALIBRATION_SEED = 77


class Calibration:
    def __init__(self, feeds):
        self._feeds = iter(feeds)

    def get_next(self):
        return next(self._feeds, None)


def feeds_of(load):
    return [{name: np.load(path) for name, path in it.inputs.items()} for it in load.samples]


def quantised(model, bits, folder):
    """Channel-wise scales need opset 13."""
    from onnxruntime.quantization import QuantFormat, QuantType, quantize_static

    original, path = source(model, "onnx"), folder / f"{model.name}-{bits}.onnx"
    onnx.save(onnx.version_converter.convert_version(onnx.load(original.path), 13), path)
    quantize_static(
        path,
        path,
        Calibration(feeds_of(workload(model, original, seed=CALIBRATION_SEED))),
        quant_format=QuantFormat.QDQ,
        op_types_to_quantize=["Conv", "MatMul"],
        per_channel=True,
        reduce_range=bits == 7,
        activation_type=QuantType.QUInt8,
    )
    return model.but(name=path.stem, exports={"default": path})


def judged(model, seed):
    """The RMS error over what is allowed, and whether the answers pass."""
    import onnxruntime

    file = source(model)
    load = workload(model, file, seed=seed, under_test="onnxruntime")
    session = onnxruntime.InferenceSession(file.path, providers=["CPUExecutionProvider"])
    outputs = [session.run(None, feed) for feed in feeds_of(load)]
    errors = [y[0] - np.load(it.goldens[0]) for y, it in zip(outputs, load.samples, strict=True)]
    ratio = np.sqrt(np.square(errors).mean()) / load.rounding["output 0"].rms
    return ratio, accuracy(model, load, outputs).passed


def main():
    logging.disable(logging.WARNING)
    catalog = load_catalog(None)
    with tempfile.TemporaryDirectory() as folder:
        for name in ("ocr_rec", "shufflenet_v2"):
            for bits in (7, 8):
                model = quantised(catalog.model(name), bits, Path(folder))
                ratios, passes = zip(*(judged(model, seed) for seed in range(SEEDS)), strict=True)
                print(
                    f"{name}, {bits}-bit weights: {min(ratios):.2f} to {max(ratios):.2f} of the "
                    f"allowed RMS error; {sum(passes)} of {SEEDS} seeds pass"
                )


if __name__ == "__main__":
    main()
