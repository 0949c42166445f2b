"""`onnx.reference`: the operators as the format's own makers wrote them down, in numpy."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from typing import TYPE_CHECKING

from harness.core.model import Source
from harness.formats import inspected
from harness.models.references.base import Array, Cost, Feed, Infer, Reference, rejecting

if TYPE_CHECKING:
    from onnx import ModelProto

# Its older operators are less well kept: before opset 14 BatchNormalization always trains, before
# 13 Softmax ignores the rule of its time, and before 19 DequantizeLinear is missing.
_OLDEST_OPSET = 21
_FLOATS = ("float16", "float32", "float64")


class OnnxReference(Reference):
    name = "onnx.reference"
    formats = ("onnx",)
    cost = Cost.SLOW

    def title(self, source: Source) -> str:
        return _title()

    @contextmanager
    def load(self, source: Source) -> Iterator[Infer]:
        import numpy as np
        import onnx
        from onnx.reference import ReferenceEvaluator

        with rejecting():
            evaluator = ReferenceEvaluator(_upgraded(onnx.load(source.path, format="protobuf")))
        # Some of its operators let numpy promote their results.
        types = [it.dtype if it.dtype in _FLOATS else None for it in inspected(source.path).outputs]

        def infer(feed: Feed) -> list[Array]:
            with rejecting(), np.errstate(all="ignore"):
                return [*map(np.asarray, evaluator.run(None, dict(feed)), types)]

        yield infer


def _upgraded(model: "ModelProto") -> "ModelProto":
    from onnx import inliner, version_converter

    opsets = [each.version for each in model.opset_import if each.domain in ("", "ai.onnx")]
    if min(opsets, default=_OLDEST_OPSET) >= _OLDEST_OPSET:
        return model
    if model.functions:  # which the version converter would leave behind
        model = inliner.inline_local_functions(model)
    return version_converter.convert_version(model, _OLDEST_OPSET)


@cache
def _title() -> str:
    return f"onnx.reference@{version('onnx')}"
