"""Reads the `.json` program of Paddle 3, and hands its operations to the `.pdmodel` rules."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..errors import ConversionError
from ..graph import Port
from . import paddle_rules
from .paddle_weights import open_weights
from .program import Operation, Rule, Slot, SourceModel

# Name: the rule's name, then the slot of each input in turn.
_SIGNATURES = {
    **{name: f"{name} X" for name in paddle_rules.UNARY},
    **{name: f"{name} X Scale ZeroPoint" for name in ("dequantize_linear", "quantize_linear")},
    "add": "elementwise_add X Y",
    "add_n": "sum X",
    "assign": "assign X",
    "assign_value": "assign_value",
    "batch_norm": "batch_norm X Mean Variance Scale Bias",
    "bilinear_interp": "bilinear_interp_v2 X OutSize SizeTensor Scale",
    "bmm": "matmul_v2 X Y",
    "cast": "cast X",
    "clip": "clip X Min Max",
    "concat": "concat X AxisTensor",
    "conv2d": "conv2d Input Filter",
    "conv2d_transpose": "conv2d_transpose Input Filter output_size",
    "depthwise_conv2d": "depthwise_conv2d Input Filter",
    "depthwise_conv2d_transpose": "depthwise_conv2d_transpose Input Filter output_size",
    "divide": "elementwise_div X Y",
    "dropout": "dropout X Seed dropout_prob",
    "elementwise_pow": "elementwise_pow X Y",
    "expand": "expand_v2 X Shape",
    "fetch": "assign X",
    "flatten": "flatten_contiguous_range X",
    "floor_divide": "elementwise_floordiv X Y",
    "full": "fill_constant",
    "full_int_array": "assign_value",
    "full_with_tensor": "fill_constant ValueTensor ShapeTensor",
    "gather": "gather X Index Axis",
    "group_norm": "group_norm X Scale Bias",
    "hardsigmoid": "hard_sigmoid X",
    "hardswish": "hard_swish X",
    "instance_norm": "instance_norm X Scale Bias",
    "layer_norm": "layer_norm X Scale Bias",
    "matmul": "matmul_v2 X Y",
    "max": "reduce_max X dim",
    "maximum": "elementwise_max X Y",
    "mean": "reduce_mean X dim",
    "minimum": "elementwise_min X Y",
    "multiply": "elementwise_mul X Y",
    "nearest_interp": "nearest_interp_v2 X OutSize SizeTensor Scale",
    "pad": "pad X pad_value",
    "pad3d": "pad3d X Paddings",
    "pixel_shuffle": "pixel_shuffle X",
    "pool2d": "pool2d X ksize",
    "pow": "pow X",
    "prelu": "prelu X Alpha",
    "reshape": "reshape2 X Shape",
    "scale": "scale X ScaleTensor",
    "shape": "shape Input",
    "shape64": "shape Input",
    "slice": "slice Input StartsTensor EndsTensor",
    "softmax": "softmax X",
    "split": "split X SectionsTensorList AxisTensor",
    "split_with_num": "split X AxisTensor",
    "squeeze": "squeeze2 X axes",
    "stack": "stack X",
    "strided_slice": "strided_slice Input StartsTensor EndsTensor StridesTensor",
    "subtract": "elementwise_sub X Y",
    "sum": "reduce_sum X dim",
    "tile": "tile X RepeatTimes",
    "transpose": "transpose2 X",
    "unsqueeze": "unsqueeze2 X AxesTensor",
}

# Operator: {attribute: its name in the rule}.
_RENAMED = {
    "cast": {"dtype": "out_dtype"},
    "dropout": {"mode": "dropout_implementation", "p": "dropout_prob"},
    "full_int_array": {"value": "values"},
    "leaky_relu": {"negative_slope": "alpha"},
    "matmul": {"transpose_x": "trans_x", "transpose_y": "trans_y"},
    "pow": {"y": "factor"},
    "transpose": {"perm": "axis"},
    **{name: {"axis": "dim", "keepdim": "keep_dim"} for name in ("max", "mean", "sum")},
}

_DTYPES = {"f16": "float16", "f32": "float32", "f64": "float64", "i32": "int32", "i64": "int64"}

RULES: Mapping[str, Rule] = {
    name: paddle_rules.RULES[signature.split()[0]] for name, signature in _SIGNATURES.items()
}


def read_paddle_json(path: Path, weights: Path) -> SourceModel:
    program = _Program()
    try:
        for operation in json.loads(path.read_bytes())["program"]["regions"][0]["blocks"][0]["ops"]:
            program.read(operation)
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise ConversionError(f"{path}: not a whole Paddle 3 model ({error!r})") from error
    return SourceModel(
        path=path,
        format="paddle-json",
        inputs=tuple(program.inputs),
        outputs=tuple(program.outputs),
        operations=tuple(program.operations),
        open_weights=lambda: open_weights(weights, program.stored.values()),
        rules=RULES,
    )


class _Program:
    """In the file, "#" is a kind, "A" attributes, "I" and "O" values, "%" a value's number."""

    def __init__(self) -> None:
        self.inputs: list[Port] = []
        self.outputs: list[Port] = []
        self.stored: dict[str, Port] = {}
        self.operations: list[Operation] = []
        # A value is a list of tensors; number 0 fills a slot that is left empty.
        self._values: dict[int, tuple[str, ...]] = {0: ()}

    def read(self, entry: Any) -> None:
        if entry["#"] == "p":
            port = self._declare(entry["A"][3], entry["O"])
            self.stored[port.name] = port
            return
        attributes = {attribute["N"]: _attribute(attribute["AT"]) for attribute in entry["A"]}
        inputs = [self._values[value["%"]] for value in entry["I"]]
        results = entry["O"]
        match entry["#"]:
            case "1.data" | "1.feed":
                self.inputs.append(self._declare(attributes["name"], results[0]))
            case "0.combine":
                self._values[results[0]["%"]] = tuple(name for (name,) in inputs)
            case "0.split":
                for result, name in zip(results, inputs[0], strict=True):
                    self._values[result["%"]] = (name,)
            case "0.slice":
                self._values[results[0]["%"]] = (inputs[0][attributes["index"]],)
            case "1.fetch":
                self.outputs.append(port := self._declare(attributes["name"], results[0]))
                self.operations.append(Operation("fetch", {"X": inputs[0]}, (port.name,), {}))
            case kind:
                # After the dialect's number; a trailing underscore means that it works in place.
                self._compute(kind.partition(".")[2].rstrip("_"), inputs, results, attributes)

    def _compute(
        self, kind: str, inputs: list[tuple[str, ...]], results: Any, attributes: dict[str, Any]
    ) -> None:
        outputs: list[str] = []
        for result in results:
            types = result["TT"]
            count = len(types["D"]) if types["#"] == "0.t_vec" else 1
            names = tuple(f"{kind}_{result['%']}.{index}" for index in range(count))
            self._values[result["%"]] = names
            outputs += names
        # An unknown operator keeps its inputs too: they decide what else can still be checked.
        slots = _SIGNATURES[kind].split()[1:] if kind in _SIGNATURES else range(len(inputs))
        filled: dict[Slot, tuple[str, ...]] = dict(zip(slots, inputs, strict=False))
        renamed = {_RENAMED.get(kind, {}).get(name, name): v for name, v in attributes.items()}
        self.operations.append(Operation(kind, filled, tuple(outputs), renamed))

    def _declare(self, name: Any, value: Any) -> Port:
        self._values[value["%"]] = (str(name),)
        element, sizes = value["TT"]["D"][:2]
        dtype = element["#"].removeprefix("0.t_")
        shape = tuple(int(size) if size >= 0 else None for size in sizes)
        return Port(str(name), _DTYPES.get(dtype, dtype), shape)


def _attribute(typed: Any) -> Any:
    if "VD" in typed:  # What JSON has no number for: NaN and the infinities.
        return float(typed["VD"])
    if typed["#"] == "0.a_array":
        return [_attribute(element) for element in typed["D"]]
    return typed["D"][1] if typed["#"] == "1.a_scalar" else typed.get("D")
