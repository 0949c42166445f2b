"""A model so small that a backend is one line of numpy: y = 2x + 1."""

from textwrap import dedent, indent

from tests.tiny_models import onnx_file

_GRAPH = """
(float[1, N] x) => (float[1, N] y) <float two = {2.0}, float one = {1.0}> {
    doubled = Mul(x, two)
    y = Add(doubled, one)
}
"""

_BACKEND = """
import os, signal, time

class Predictor:
    def run(self, inputs):
        y = 2 * inputs["x"] + 1
{defect}
        return [y]

def load(path, options):
    return Predictor()
"""


def model(folder):
    """Writes the model, and gives the flags that name it."""
    return ["--model", onnx_file(folder, _GRAPH, "toy.onnx"), "--input-shape", "x=1,16"]


def backend(folder, defect=""):
    """Writes a backend that runs `defect` on each answer `y`, and gives the flags that name it."""
    path = folder / "backend.py"
    path.write_text(_BACKEND.format(defect=indent(dedent(defect), " " * 8)))
    return ["--build", f"python:{path}"]
