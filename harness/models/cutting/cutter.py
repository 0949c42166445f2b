"""A cut of a model, with the values that reach it when the whole runs its own samples."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx

from harness.core.cache import cached
from harness.core.errors import UsageError
from harness.core.model import Export, Format, Model, SampleFiles, Source
from harness.core.workload import Workload
from harness.models.cutting.onnx_program import OnnxProgram
from harness.models.cutting.paddle_program import PaddleProgram
from harness.models.cutting.program import Cut, Program, Sizes
from harness.models.onnx_writer import to_onnx
from harness.models.recipe import recipe
from harness.runtime.opt import ConversionError, read_model


class Cutter:
    def __init__(
        self, model: Model, source: Source, workload: Workload, answer: Callable[[Model], Workload]
    ) -> None:
        """`answer` gives any model its goldens."""
        self.program = _program(source)
        self._model, self._source, self._workload, self._answer = model, source, workload, answer

    def model(self, cut: Cut, name: str) -> Model:
        """Raises `UsageError` if nothing on the host can compute the cut's inputs."""
        values = [dict(sample.inputs) for sample in self._workload.samples]
        if inner := [each for each in cut.inputs if each not in self.program.inputs]:
            before = self._answer(self.model(self.program.making(inner), f"before-{name}"))
            if not before.golden_source:
                raise UsageError(f"nothing can compute the inputs of {name}")
            for known, sample in zip(values, before.samples, strict=True):
                known |= zip(inner, sample.goldens, strict=True)
        shapes = {each: _common_shape([known[each] for known in values]) for each in inner}
        key = (self._source.sha256, cut, shapes, recipe("models/cutting"))
        folder = cached("cuts", name, key, lambda folder: self.program.write(cut, shapes, folder))
        return Model(
            name=name,
            exports={self._source.export: Export(path=folder)},
            samples=tuple(
                SampleFiles(inputs={k: known[k] for k in cut.inputs}) for known in values
            ),
            tolerance=self._model.tolerance,
            quantised=self._model.quantised,
        )


def _program(source: Source) -> Program:
    try:
        if source.format == Format.ONNX:
            return OnnxProgram(onnx.load(source.path, format="protobuf"))
        if source.format == Format.PDMODEL:
            return PaddleProgram(source.path, source.params)
        if source.format == Format.PADDLE_JSON:
            return OnnxProgram(to_onnx(read_model(source.path, source.params).graph()))
    except ConversionError as error:
        raise UsageError(f"cannot cut {error}") from None
    raise UsageError(f"{source.path} is already converted, so it cannot be cut. Give its source.")


def _common_shape(paths: list[Path]) -> Sizes:
    shapes = [np.load(path, mmap_mode="r").shape for path in paths]
    return tuple(sizes[0] if len(set(sizes)) == 1 else None for sizes in zip(*shapes, strict=True))
