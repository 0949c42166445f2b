"""LiteRT with its reference kernels, and no delegate."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ai_edge_litert.interpreter import Interpreter, OpResolverType


def load(path: str, companions: list[str]) -> Callable[[dict[str, Any]], list[Any]]:
    interpreter = Interpreter(path, experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
    interpreter.allocate_tensors()  # a missing operator is the model's trouble, not an input's
    slots = [each["index"] for each in interpreter.get_input_details()]

    def infer(inputs: dict[str, Any]) -> list[Any]:
        for slot, value in zip(slots, inputs.values(), strict=True):
            interpreter.resize_tensor_input(slot, value.shape, strict=True)
        interpreter.allocate_tensors()
        interpreter.reset_all_variables()
        for slot, value in zip(slots, inputs.values(), strict=True):
            interpreter.set_tensor(slot, value)
        interpreter.invoke()
        return [interpreter.get_tensor(each["index"]) for each in interpreter.get_output_details()]

    return infer
