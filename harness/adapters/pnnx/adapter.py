"""`pnnx[@VERSION]` traces an ONNX model at given shapes, and writes ncnn's files for those.

With the flag `inputshape2=[...]` it traces twice, and the axes that differ stay open.
"""

import re
import shutil
from pathlib import Path

from harness.adapters.base import Conversion
from harness.adapters.converting import run_converter
from harness.adapters.wheels import WheelAdapter
from harness.core.build import Artifact, Precision
from harness.core.errors import NotApplicableError
from harness.core.model import Format, Input, Source

_RELEASES = """
20240715 20240815 20240819 20241223 20250403 20250424 20250427 20250430 20250530 20250725 20250818
20250819 20250912 20250924 20250930 20251016 20251023 20251028 20251031 20251112 20251119 20260112
20260409 20260526 20261020
"""
_TYPES = {
    "float32": "",
    "float16": "f16",
    "float64": "f64",
    "int8": "i8",
    "int16": "i16",
    "int32": "i32",
    "int64": "i64",
    "uint8": "u8",
    "bool": "bool",
}
# Importing the package would import PyTorch, which its program does not need.
_RUN = """
import importlib.util, os, sys
program = os.path.join(*importlib.util.find_spec("pnnx").submodule_search_locations, "pnnx")
os.execv(program, [program, *sys.argv[1:]])
"""


class Pnnx(WheelAdapter):
    name = distribution = "pnnx"
    known = tuple(_RELEASES.split())
    runs = False
    formats = (Format.ONNX,)
    precisions = (Precision.FP32, Precision.FP16)
    writes = Format("ncnn")
    fixes_shapes = True

    def requirements(self) -> tuple[tuple[str, ...], bool]:
        return (), False

    def convert(self, source: Source, conversion: Conversion) -> Artifact:
        shapes = ",".join(map(_spelt, conversion.inputs))
        # Of two values for one key, it takes the later.
        options = [f"inputshape={shapes}", f"fp16={int(conversion.precision == Precision.FP16)}"]
        artifact = run_converter(
            self.build,
            source,
            [*options, *conversion.flags],
            lambda: [self.package.python, "-I", "-c", _RUN, "model.onnx"],
            target="any",
            env={"ORT_DISABLE_TELEMETRY": "1"},
            output="model.ncnn.param",
            companions=["model.ncnn.bin"],
            # It writes beside its input.
            prepare=lambda folder: shutil.copyfile(source.path, folder / "model.onnx"),
        )
        folder = artifact.path.parent
        return artifact.but(inputs=_traced(folder, "Input"), outputs=_traced(folder, "Output"))


def _spelt(tensor: Input) -> str:
    if tensor.dtype not in _TYPES:
        raise NotApplicableError(f"pnnx takes no input of type {tensor.dtype}")
    return f"[{','.join(map(str, tensor.shape or ()))}]{_TYPES[tensor.dtype]}"


def _traced(folder: Path, kind: str) -> list[Input]:
    """The inputs or outputs as a worker has them: a 1, and then the axes of ncnn's Mat.

    The `.param` has no shapes. They are in pnnx's own graph, and the example program that it
    writes shows which axis it took for the batch, and so left out of the Mat.
    """
    graph = (folder / "model.pnnx.param").read_text("utf-8", "replace")
    example = (folder / "model_ncnn.py").read_text("utf-8", "replace")
    tensors = []
    for name, sizes in re.findall(rf"(?m)^pnnx\.{kind} +(\w+) .*#\w+=\(([^)]*)\)", graph):
        shape = [int(size) if size.isdigit() else None for size in sizes.split(",") if size]
        use = re.search(rf"\b{name}\b.*(?:squeeze\(|batch_index=)(\d+)", example)
        if use and int(use[1]) < len(shape) and shape.pop(int(use[1])) not in (1, None):
            raise NotApplicableError("ncnn's files take one sample at a time, not a batch")
        tensors.append(Input(name=name, shape=(1, *(shape or [1]))))
    return tensors
