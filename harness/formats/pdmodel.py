"""The `.pdmodel` program of Paddle 1 and 2, and the weights beside it."""

from pathlib import Path
from typing import Any, NamedTuple

from harness.formats.base import FileFormat, Role
from harness.formats.binary.cursor import Cursor, CutShortError, protobuf_shortfall
from harness.formats.inspection import Inspection, Tensor, counted
from harness.formats.pdiparams import paddle_tensor, weights_file, with_weights

_OLD_NAMES = ("__model__", "model")


class _Declarations(NamedTuple):
    inputs: list[Tensor]
    outputs: list[Tensor]
    weights: list[Tensor]
    operators: list[str]


class PdModel(FileFormat):
    name = "pdmodel"
    suffixes = (".pdmodel",)
    mark = rb"\x0a.{1,5}\x08\x00\x10"  # a block, whose index is 0
    role = Role.SOURCE

    def is_named_like(self, path: Path) -> bool:
        return path.name in _OLD_NAMES or super().is_named_like(path)

    def companions(self, path: Path) -> list[Path]:
        combined = weights_file(path)
        if combined.is_file():
            return [combined]
        declared = _declarations(path.read_bytes())
        names = sorted(each.name for each in declared.weights) if declared else []
        if path.name == "__model__":  # Paddle 1 by default saved each weight in a file of its own
            return [path.parent / name for name in names]
        return [combined] if names else []

    def inspect(self, data: bytes, path: Path) -> Inspection:
        found = self.found(data)
        if missing := protobuf_shortfall(data):
            return found.truncated(missing, "the program")
        found = found.but(converter_version=_paddle_version(data))
        if (declared := _declarations(data)) is None:
            return found.corrupt("it is not a whole Paddle model")
        found = found.but(
            inputs=declared.inputs, outputs=declared.outputs, operators=counted(declared.operators)
        )
        return with_weights(found, declared.weights, self.companions(path))


def _declarations(data: bytes) -> _Declarations | None:
    from google.protobuf.message import DecodeError

    from harness.runtime.opt.readers.paddle_messages import Program

    def ports(kind: str, side: str) -> list[Tensor]:
        columns = {
            next(each.i for each in op.attributes if each.name == "col"): getattr(op, side)[0]
            for op in blocks[0].operations
            if op.type == kind
        }
        names = [slot.tensors[0] for _, slot in sorted(columns.items())]
        return [_tensor(variables[name]) for name in names]

    try:
        blocks = Program.FromString(data).blocks
        variables = {each.name: each for block in blocks[::-1] for each in block.variables}
        stored = [it for it in variables.values() if it.persistable and it.type.HasField("dense")]
        kinds = [str(op.type) for block in blocks for op in block.operations]
        return _Declarations(
            inputs=ports("feed", "outputs"),
            outputs=ports("fetch", "inputs"),
            weights=list(map(_tensor, stored)),
            operators=[kind for kind in kinds if kind not in ("feed", "fetch")],
        )
    except (DecodeError, LookupError, StopIteration):
        return None


def _tensor(variable: Any) -> Tensor:
    if not variable.type.HasField("dense"):
        return Tensor(name=str(variable.name), dtype="unknown", shape=None)
    described = variable.type.dense.tensor
    return paddle_tensor(str(variable.name), described.dtype, described.sizes)


def _paddle_version(program: bytes) -> str | None:
    """Field 4 of a program holds the version of the Paddle that saved it, 2.4.1 as 2004001."""
    cursor = Cursor(program)
    try:
        while cursor.left:
            field, content = cursor.varint() >> 3, Cursor(cursor.take(cursor.varint()))
            if field == 4 and content.varint() and (number := content.varint()):
                return f"paddle {number // 10**6}.{number // 1000 % 1000}.{number % 1000}"
    except CutShortError:
        pass
    return None
