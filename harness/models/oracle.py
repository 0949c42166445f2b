"""What a model's file can tell without the runtime under test: its inputs, and their answers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.core.model import Format, Input, Source
from harness.models.files import SUFFIXES
from harness.models.sessions import onnx_session
from harness.runtime.opt import reference
from harness.runtime.opt.errors import ConversionError
from harness.runtime.opt.graph import Graph, Port
from harness.runtime.opt.nb import layout, reader
from harness.runtime.opt.readers import read_model

Array = NDArray[Any]
Feed = Mapping[str, Array]


class RejectedError(Exception):
    """The model cannot take these inputs."""


@dataclass(frozen=True)
class Oracle:
    inputs: tuple[Input, ...] = ()
    run: Callable[[Feed], list[Array]] | None = None
    """Raises `RejectedError`. None where nothing on the host can run the model."""
    name: str | None = None
    """As a golden's source. None where `run` may only tell which shapes the model takes."""
    obstacle: str = ""
    """Why a source model has no goldens."""


def consult(source: Source, *, onnxruntime_under_test: bool) -> Oracle:
    if source.format == Format.ARTIFACT:
        return _artifact(source.path)
    if source.format != Format.ONNX:
        return _reference(source)
    first = _onnxruntime(source.path)
    if first.name and not onnxruntime_under_test:
        return first
    second = _reference(source)
    if second.name:
        return second
    return replace(
        first, name=None, obstacle="; ".join(filter(None, (first.obstacle, second.obstacle)))
    )


def _reference(source: Source) -> Oracle:
    inputs: tuple[Input, ...] = ()
    try:
        model = read_model(source.path, source.params)
        inputs = _inputs(model.inputs)
        return Oracle(inputs, _interpreter(model.graph()), "reference")
    except ConversionError as error:
        return Oracle(inputs, obstacle=f"the reference interpreter cannot run {error}")


def _artifact(path: Path) -> Oracle:
    try:
        # Its graph has been through the converter under test, so it gives no goldens.
        graph = reader.read(path.read_bytes())
        return Oracle(_inputs(graph.inputs), _interpreter(graph))
    except layout.FormatError:
        pass
    if path.suffix in SUFFIXES:
        try:
            read_model(path)
        except ConversionError as error:
            return Oracle(obstacle=str(error))
    return Oracle()


def _inputs(ports: Sequence[Port]) -> tuple[Input, ...]:
    return tuple(Input(name=port.name, dtype=port.dtype, shape=port.shape) for port in ports)


def _interpreter(graph: Graph) -> Callable[[Feed], list[Array]]:
    def run(feed: Feed) -> list[Array]:
        try:
            return reference.run(graph, feed)
        except ConversionError as error:
            raise RejectedError(str(error)) from None

    return run


def _onnxruntime(path: Path) -> Oracle:
    inputs = _onnx_inputs(path)
    try:
        session = onnx_session(path)
    except Exception as error:  # onnxruntime's errors have no base of their own
        return Oracle(inputs, obstacle=f"onnxruntime cannot load it: {_one_line(error)}")

    def run(feed: Feed) -> list[Array]:
        try:
            return [np.asarray(output) for output in session.run(None, dict(feed))]
        except Exception as error:
            raise RejectedError(_one_line(error)) from None

    return Oracle(inputs, run, f"onnxruntime@{version('onnxruntime')}")


def _onnx_inputs(path: Path) -> tuple[Input, ...]:
    import onnx

    graph = onnx.load(path, format="protobuf").graph
    weights = {tensor.name for tensor in graph.initializer}
    tensors = {it.name: it.type.tensor_type for it in graph.input if it.name not in weights}
    return tuple(
        Input(
            name=name,
            dtype=onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type).name
            if tensor.elem_type
            else "object",
            shape=tuple(size.dim_value if size.dim_value > 0 else None for size in tensor.shape.dim)
            if tensor.HasField("shape")
            else None,
        )
        for name, tensor in tensors.items()
    )


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())[:400]
