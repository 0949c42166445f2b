"""Quantises a model with NNCF, OpenVINO's own tool, in an environment that has both.

Run: python quantise_openvino.py MODEL.onnx SAMPLES.npy OUT.xml
"""

import importlib
import sys

import numpy as np

sys.modules["openvino_telemetry"] = None  # both report to their makers if they can import it
nncf, openvino = map(importlib.import_module, ("nncf", "openvino"))

source, samples_file, out = sys.argv[1:]
samples = list(np.load(samples_file))
model = openvino.Core().read_model(source)
model.reshape(list(samples[0].shape))
quantised = nncf.quantize(
    model, nncf.Dataset(samples), preset=nncf.QuantizationPreset.MIXED, subset_size=len(samples)
)
openvino.save_model(quantised, out, compress_to_fp16=False)
