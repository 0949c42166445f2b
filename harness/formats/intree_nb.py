"""The in-tree runtime's `.nb`, which its own reader describes."""

from pathlib import Path

from harness.formats.base import FileFormat
from harness.formats.inspection import Inspection, State, Tensor, counted, precision_of


class InTreeNb(FileFormat):
    name = "intree-nb"
    suffixes = (".nb",)
    mark = b"\x89HNB\r\n\x1a\n"
    runtime = "intree"
    stamped = True

    def recognises(self, start: bytes, path: Path) -> bool:
        return bool(start) and self.mark.startswith(start[: len(self.mark)])

    def inspect(self, data: bytes, path: Path) -> Inspection:
        from harness.runtime.opt import nb
        from harness.runtime.opt.graph import CPU
        from harness.runtime.opt.nb.layout import HEADER_SIZE

        read = nb.describe(data)
        inputs, outputs = (
            [Tensor(name=port.name, dtype=port.dtype, shape=port.shape) for port in ports]
            for ports in (read.inputs, read.outputs)
        )
        stored = (each.dtype for each in read.tensors)
        rounds = any(name.endswith("Int8") or name == "Quantise" for name in read.needs)
        precision = precision_of(stored, integer_arithmetic=rounds)
        found = self.found(data).but(
            converter_version=read.header and read.header.converter,
            format_version=read.header and read.header.format,
            target=",".join(sorted({node.place for node in read.nodes} - {CPU})) or "any",
            precision=precision if outputs else None,
            inputs=inputs,
            outputs=outputs,
            operators=counted(node.op for node in read.nodes),
            details={"needs": " ".join(read.needs)} if read.needs else {},
        )
        match read.state:
            case "truncated" if read.header:
                return found.truncated(read.header.length - len(data), "its body")
            case "truncated":
                return found.truncated(HEADER_SIZE - len(data), "its header")
            case "corrupt":
                return found.corrupt(read.problem)
            case "newer-format":
                return found.but(state=State.TOO_NEW, problem=read.problem)
        return found
