"""Cutting a `.pdmodel`. Protobuf keeps the many fields that our messages do not know."""

import struct
from collections.abc import Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

from harness.models.cutting.program import Cut, Program, Sizes, Step
from harness.runtime.opt import read_model
from harness.runtime.opt.readers import paddle_messages


class PaddleProgram(Program):
    def __init__(self, path: Path, params: Path | None) -> None:
        model = read_model(path, params)
        self._weights = model.load_weights()
        self._program = paddle_messages.Program.FromString(path.read_bytes())
        block = self._program.blocks[0]
        self._variables = {variable.name: variable for variable in block.variables}
        self._ends = {op.type: op for op in block.operations if op.type in ("feed", "fetch")}
        self._operations = [op for op in block.operations if op.type not in self._ends]
        self.steps = [
            Step(op.type, tuple(name for slot in op.inputs.values() for name in slot), op.outputs)
            for op in model.operations
        ]
        self.inputs = [port.name for port in model.inputs]
        self.outputs = [port.name for port in model.outputs]
        self.floats = {
            name
            for name, variable in self._variables.items()
            if paddle_messages.DTYPES.get(variable.type.dense.tensor.dtype) == "float32"
        }

    def write(self, cut: Cut, shapes: Mapping[str, Sizes], folder: Path) -> None:
        operations = [
            *self._end("feed", cut.inputs),
            *(self._operations[index] for index in cut.steps),
            *self._end("fetch", cut.outputs),
        ]
        slots = (slot for op in operations for slot in (*op.inputs, *op.outputs))
        used = {name for slot in slots for name in slot.tensors}
        used.update(name for index in cut.steps for name in self.steps[index].inputs)
        used.update(sorted(self._weights)[:1])  # Paddle-Lite cannot read an empty weights file
        program = deepcopy(self._program)
        block = program.blocks[0]
        del block.operations[:], block.variables[:]
        block.operations.extend(operations)
        block.variables.extend(it for name, it in self._variables.items() if name in used)
        for variable in block.variables:
            if variable.name in shapes:
                variable.type.dense.tensor.sizes[:] = [it or -1 for it in shapes[variable.name]]
        (folder / "model.pdmodel").write_bytes(program.SerializeToString())
        records = map(self._record, sorted(used.intersection(self._weights)))
        (folder / "model.pdiparams").write_bytes(b"".join(records))

    def _end(self, kind: str, names: Sequence[str]) -> list[Any]:
        operations = [deepcopy(self._ends[kind]) for _ in names]
        for column, (operation, name) in enumerate(zip(operations, names, strict=True)):
            (operation.outputs if kind == "feed" else operation.inputs)[0].tensors[:] = [name]
            next(it for it in operation.attributes if it.name == "col").i = column
        return operations

    def _record(self, name: str) -> bytes:
        """A version, no levels of detail, a second version, the description, and the values."""
        value = self._weights[name]
        dtype = self._variables[name].type.dense.tensor.dtype
        described = paddle_messages.Tensor(dtype=dtype, sizes=value.shape).SerializeToString()
        return struct.pack("<IQIi", 0, 0, 0, len(described)) + bytes(described) + value.tobytes()
