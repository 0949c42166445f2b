"""ONNX Runtime with its optimiser off."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path

from harness.core.model import Source
from harness.models.references.base import Array, Cost, Feed, Infer, Reference, rejecting
from harness.models.sessions import onnx_session


class UnoptimisedOnnxRuntime(Reference):
    name = "onnxruntime"
    formats = ("onnx",)
    cost = Cost.QUICK
    # A user's own backend or worker that does not name its runtime may well wrap this one.
    shares_kernels_with = ("onnxruntime", "python", "native", "command")

    def title(self, source: Source) -> str:
        return _title()

    @contextmanager
    def load(self, source: Source) -> Iterator[Infer]:
        from harness.models.unsigned_weights import without_saturation

        with rejecting():
            model = without_saturation(source.path) or source.path
        yield onnx_infer(model)


def onnx_infer(model: Path | bytes) -> Infer:
    import numpy as np

    with rejecting():
        session = onnx_session(model)

    def infer(feed: Feed) -> list[Array]:
        with rejecting():
            return [np.asarray(output) for output in session.run(None, dict(feed))]

    return infer


@cache
def _title() -> str:
    return f"onnxruntime@{version('onnxruntime')}"
