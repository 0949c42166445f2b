"""LiteRT as a backend. It runs on the device, under Python 3.9 or later."""

from __future__ import annotations

import math
from typing import Any

from ai_edge_litert.interpreter import Interpreter, OpResolverType, load_delegate

_QNN = ("libQnnTFLiteDelegate.so", {"backend_type": "htp"})  # as Qualcomm's boards have it


class InterpreterPredictor:
    """The Interpreter, which every release has."""

    def __init__(self, path: str, options: dict[str, Any]) -> None:
        asked = options["place"]
        with_xnnpack = asked in ("cpu", "xnnpack") and options.get("optimise") != "off"
        self._interpreter = Interpreter(
            model_path=path,
            num_threads=options["threads"],
            experimental_op_resolver_type=OpResolverType.BUILTIN
            if with_xnnpack
            else OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
            experimental_delegates=[load_delegate(*_QNN)] if asked == "qnn" else [],
        )
        self._interpreter.allocate_tensors()
        self._shapes = {
            each["index"]: tuple(each["shape"]) for each in self._interpreter.get_input_details()
        }
        self._outputs = [each["index"] for each in self._interpreter.get_output_details()]
        self.place = asked if asked in ("cpu", "builtin") or self._is_delegated() else "builtin"

    def _is_delegated(self) -> bool:
        return any(each["op_name"] == "DELEGATE" for each in self._interpreter._get_ops_details())

    def run(self, inputs: dict[str, Any]) -> list[Any]:
        if len(inputs) != len(self._shapes):
            raise ValueError(f"the model has {len(self._shapes)} inputs, and got {len(inputs)}")
        values = dict(zip(self._shapes, inputs.values()))  # noqa: B905 (for Python 3.9)
        shapes = {index: value.shape for index, value in values.items()}
        if shapes != self._shapes:
            self._shapes = dict.fromkeys(shapes, (-1,))  # if this fails, the next call resizes too
            for index, shape in shapes.items():
                self._interpreter.resize_tensor_input(index, shape)
            self._interpreter.allocate_tensors()
            self._shapes = shapes
        self._interpreter.reset_all_variables()  # or an answer would depend on the one before
        for index, value in values.items():
            self._interpreter.set_tensor(index, value)
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(index) for index in self._outputs]


class CompiledPredictor:
    """The CompiledModel of LiteRT 2, which alone reaches the GPU. It is not allowed the CPU."""

    def __init__(self, path: str, place: str) -> None:
        from ai_edge_litert.compiled_model import CompiledModel
        from ai_edge_litert.hardware_accelerator import HardwareAccelerator

        self.place = place
        self._model = CompiledModel.from_file(path, HardwareAccelerator[place.upper()])
        self._inputs = self._model.create_input_buffers(0)
        self._outputs = self._model.create_output_buffers(0)
        # Its buffers are in the order of the signature, and a worker's tensors in the graph's.
        graph, signature = Interpreter(path), self._model.get_signature_by_index(0)
        slots = next(iter(graph._get_full_signature_list().values()), None)

        def arranged(side: str, details: list[Any], buffers: list[Any]) -> list[tuple[Any, Any]]:
            indices = slots[side] if slots else {each["name"]: each["index"] for each in details}
            order = [indices[name] for name in signature[side]]
            return [(each, buffers[order.index(each["index"])]) for each in details]

        self._feeds = arranged("inputs", graph.get_input_details(), self._inputs)
        self._answers = arranged("outputs", graph.get_output_details(), self._outputs)

    def run(self, inputs: dict[str, Any]) -> list[Any]:
        for (declared, buffer), value in zip(self._feeds, inputs.values()):  # noqa: B905
            if value.shape != tuple(declared["shape"]):
                raise ValueError(f"on the GPU, {declared['name']} keeps the file's own shape")
            buffer.write(value)
        self._model.run_by_index(0, self._inputs, self._outputs)
        return [
            buffer.read(math.prod(each["shape"]), each["dtype"]).reshape(each["shape"])
            for each, buffer in self._answers
        ]


def load(path: str, options: dict[str, Any]) -> Any:
    return (
        CompiledPredictor(path, "gpu")
        if options["place"] == "gpu"
        else InterpreterPredictor(path, options)
    )
