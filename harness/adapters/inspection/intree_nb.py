"""The in-tree runtime's `.nb`, which its own reader describes."""

from harness.adapters.inspection.inspection import (
    FileFormat,
    Inspection,
    State,
    counted,
    precision_of,
    tensors,
)
from harness.runtime.opt import nb
from harness.runtime.opt.graph import CPU
from harness.runtime.opt.nb.layout import HEADER_SIZE


def inspect(data: bytes) -> Inspection:
    read = nb.describe(data)
    found = Inspection(
        format=FileFormat.INTREE_NB,
        size=len(data),
        converter_version=read.header and read.header.converter,
        format_version=read.header and read.header.format,
        target=",".join(sorted({node.place for node in read.nodes} - {CPU})) or "any",
        precision=precision_of(each.dtype for each in read.tensors) if read.outputs else None,
        inputs=tensors(read.inputs),
        outputs=tensors(read.outputs),
        operators=counted(node.op for node in read.nodes),
        details={"needs": " ".join(read.needs)} if read.needs else {},
    )
    match read.state:
        case "truncated":
            length = read.header.length if read.header else HEADER_SIZE
            return found.truncated(length - len(data), "its body" if read.header else "its header")
        case "corrupt":
            return found.corrupt(read.problem)
        case "newer-format":
            return found.but(state=State.TOO_NEW, problem=read.problem)
    return found
