"""`onnx2tf[@VERSION]` makes a `.tflite` for given shapes, with its channels last.

It needs TensorFlow, so its first use installs some gigabytes.
"""

import os
import shutil
from pathlib import Path

from harness.adapters.base import Conversion
from harness.adapters.converting import run_converter
from harness.adapters.wheels import WheelAdapter
from harness.core.build import Artifact, Precision
from harness.core.model import Format, Source

# It downloads this file unless the working folder has it. It feeds the pictures to the model to
# check its own transpositions, for which noise serves.
_PICTURES = "calibration_image_sample_data_20x128x128x3_float32.npy"
_OUTPUTS = {Precision.FP32: "model_float32.tflite", Precision.FP16: "model_float16.tflite"}


class Onnx2Tf(WheelAdapter):
    name = distribution = "onnx2tf"
    known = tuple(f"1.29.{patch}" for patch in range(25))
    pythons = {"2": (3, 12)}
    runs = False
    formats = (Format.ONNX,)
    precisions = tuple(_OUTPUTS)
    writes = Format("tflite")
    fixes_shapes = True

    def convert(self, source: Source, conversion: Conversion) -> Artifact:
        def prepare(folder: Path) -> None:
            import numpy as np

            shutil.copyfile(source.path, folder / "model.onnx")  # it simplifies its input in place
            pictures = np.random.default_rng(0).random((20, 128, 128, 3), "float32")
            np.save(folder / _PICTURES, pictures)

        output, python = _OUTPUTS[conversion.precision], self.package.python
        shapes = [
            f"{it.name}:{','.join(map(str, it.shape))}" for it in conversion.inputs if it.shape
        ]
        return run_converter(
            self.build,
            source,
            # With -osd, the file's signature keeps the source's names.
            ["-osd", "-n", *(["-ois", *shapes] if shapes else []), *conversion.flags],
            lambda: [python, "-I", "-m", "onnx2tf", "-i", "model.onnx", "-o", "."],
            target="any",
            env={
                "PATH": os.pathsep.join([str(python.parent), *os.get_exec_path()]),  # for onnxsim
                "ORT_DISABLE_TELEMETRY": "1",
            },
            output=output,
            prepare=prepare,
            key=output,
        )
