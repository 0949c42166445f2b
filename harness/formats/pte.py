"""ExecuTorch's `.pte`. Fields are numbered as in `program.fbs`."""

from harness.formats.binary.flatbuffer import Table
from harness.formats.binary.flatbuffer_format import FlatbufferFormat
from harness.formats.inspection import UNKNOWN, Inspection, Tensor, counted, precision_of

_DTYPES = {
    0: "uint8",
    1: "int8",
    2: "int16",
    3: "int32",
    4: "int64",
    5: "float16",
    6: "float32",
    7: "float64",
    11: "bool",
    15: "bfloat16",
}
_TENSOR = 5  # of the union KernelTypes
_KERNEL_CALL, _DELEGATE_CALL = 1, 2  # of the union InstructionArguments
_METHOD = "forward"


class Pte(FlatbufferFormat):
    name = "pte"
    suffixes = (".pte",)
    mark = rb".{4}ET\d\d"
    runtime = "executorch"
    rearranges = True

    def read(self, root: Table, data: bytes) -> Inspection:
        # An extended header says where the segments start, which hold weights and delegates' data.
        start = int.from_bytes(data[24:32], "little") if data[8:10] == b"eh" else 0
        ends = [start + it.number(0, "uint64") + it.number(1, "uint64") for it in root.tables(4)]
        if (missing := max(ends, default=0) - len(data)) > 0:
            return self.found(data).truncated(missing, "its weights")
        methods = {plan.text(0): plan for plan in root.tables(1)}
        found = self.found(data).but(
            format_version=root.number(0, "uint32"), details={"methods": ", ".join(methods)}
        )
        if _METHOD not in methods:
            return found
        plan = methods[_METHOD]
        values = plan.tables(2)
        operators = counted(_calls(plan))
        quantised = any(name.startswith("quantized_decomposed::") for name in operators)
        return found.but(
            # What a delegate computes in is known only to it.
            precision=None
            if plan.tables(7) and not quantised
            else precision_of((), integer_arithmetic=quantised),
            inputs=[_tensor(f"input{n}", values[at]) for n, at in enumerate(plan.numbers(3))],
            outputs=[_tensor(f"output{n}", values[at]) for n, at in enumerate(plan.numbers(4))],
            operators=operators,
        )


def _calls(plan: Table) -> list[str]:
    called = {
        _KERNEL_CALL: [".".join(filter(None, (it.text(0), it.text(1)))) for it in plan.tables(6)],
        _DELEGATE_CALL: [it.text(0) for it in plan.tables(7)],
    }
    return [
        called[kind][instruction.table(1).number(0)]
        for chain in plan.tables(5)
        for instruction in chain.tables(2)
        if (kind := instruction.number(0, "uint8")) in called
    ]


def _tensor(name: str, value: Table) -> Tensor:
    """The file has no names, and of a shape that may vary it keeps only the largest."""
    if value.number(0, "uint8") != _TENSOR:
        return Tensor(name=name, dtype=UNKNOWN, shape=())
    tensor = value.table(1)
    dtype = _DTYPES.get(tensor.number(0, "int8"), UNKNOWN)
    return Tensor(name=name, dtype=dtype, shape=tensor.numbers(2))
