"""The converter: Paddle and ONNX models in, one `.nb` file out.

model = read_model(Path("inference.pdmodel"))   # inputs, outputs, operators
outputs = run(model.graph(), {"x": image})      # the reference interpreter
"""

from .errors import ConversionError
from .graph import Graph, Port
from .readers import format_of, read_model
from .readers.program import SourceModel
from .reference import run

__all__ = ["ConversionError", "Graph", "Port", "SourceModel", "format_of", "read_model", "run"]
