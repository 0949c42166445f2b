"""The value of a node whose inputs are all constants, with large ones left deferred."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from . import deferred
from .deferred import Constant, Deferred
from .graph import Node, Shape
from .operators import ELEMENTWISE
from .reference import evaluate

# A few bytes of a model can ask for any number of elements; past this, the runtime makes them.
LARGEST_GROWN = 2**24
_WIDEST_WINDOW = 64


def folded(node: Node, inputs: Sequence[Constant], shape: Shape) -> Constant | None:
    """`shape` is the result's. None where it would be too large to store or to work out."""
    sizes, x = tuple(size or 0 for size in shape), inputs[0]
    if None in shape or math.prod(sizes) > max(LARGEST_GROWN, sum(each.size for each in inputs)):
        return None
    windows = (node.attributes.get(name, ()) for name in ("kernel", "pads", "dilations"))
    if any(size > _WIDEST_WINDOW for window in windows for size in window):
        return None
    if node.op in ELEMENTWISE:
        return deferred.mapped(lambda *parts: evaluate(node, parts), *inputs)
    if node.op == "Expand":
        return deferred.mapped(lambda part: part, x, shape=sizes)
    if node.op == "Shape":
        return np.array(x.shape, np.int64)
    if any(isinstance(each, Deferred) for each in inputs):
        axis = node.attributes.get("axis", 0)
        match node.op:
            case "Reshape":
                return deferred.reshaped(x, sizes)
            case "Transpose":
                return deferred.transposed(x, node.attributes["perm"])
            case "Concat":
                return deferred.joined(inputs, axis)
            case "Slice" if node.attributes["step"] == 1:
                start, end = (np.asarray(bound).item() for bound in inputs[1:])
                kept = range(x.shape[axis])[start:end]
                return deferred.cut(x, axis, kept.start, kept.stop)
    return evaluate(node, [np.asarray(each) for each in inputs])
