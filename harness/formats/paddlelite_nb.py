"""Paddle-Lite's `.nb`: a version stamp, the topology as a flatbuffer, then the weights.

It has no magic number, checksum or total length. So a cut gives only a lower bound on what is
missing, and a changed weight cannot be seen. Of the format before 2.7, only the header is read.
"""

import re
from enum import IntEnum
from pathlib import Path

from harness.core.build import Place
from harness.formats.base import FileFormat
from harness.formats.binary.cursor import Cursor, CutShortError
from harness.formats.binary.flatbuffer import Table
from harness.formats.inspection import Inspection, Tensor, counted, precision_of
from harness.formats.pdiparams import paddle_tensor

_TARGETS = {
    **{2: "x86", 3: "cuda", 4: "arm", 5: "opencl", 7: "fpga", 8: "npu", 9: "xpu", 10: "bm"},
    **{11: "mlu", 12: "rknpu", 13: "apu", 14: "huawei_ascend_npu", 15: "imagination_nna"},
    **{16: "intel_fpga", 17: "metal", 18: "nnadapter"},
}
_PROCESSORS = {"x86_64": "x86", "arm64-v8a": "arm", "armeabi-v7a": "arm"}
_INT8_KERNEL, _FP16_KERNEL = 2, 5
_RECORD_HEAD = 8  # the least that a weight takes


class _Op(IntEnum):
    TYPE, INPUTS, OUTPUTS, ATTRIBUTES = range(4)


class _Attribute(IntEnum):
    NAME, INTEGER, TEXT = 0, 2, 4


class _Block(IntEnum):
    VARIABLES, OPS = 2, 3


class PaddleLiteNb(FileFormat):
    name = "paddlelite-nb"
    suffixes = (".nb",)
    # The meta version, then the start of the converter's: a release, or a commit's hash.
    mark = rb"[\x00-\x02]\x00(v?\d+\.\d|[\w./-]{4,}\x00|[\w./-]{16}|v?[\d.]{0,2}\Z)|[\x01\x02]\Z"
    runtime = "paddlelite"
    stamped = True

    def build_for(self, found: Inspection) -> str:
        """The release that converted it. A converter built from a commit names none."""
        stamp = found.converter_version or ""
        return f"{self.runtime}@{stamp}" if re.match(r"v?\d+\.\d", stamp) else self.runtime

    def misfit(self, found: Inspection, abi: str, place: str) -> str:
        """The file names its kernels, so the converter has settled where it runs."""
        if found.target is None:
            return ""
        own, targets = processor_of(abi), found.target.split(",")
        # A library has the kernels of one processor, and crashes on a file for the other.
        if (made_for := {*_PROCESSORS.values()}.intersection(targets)) and own not in made_for:
            cure = f"Convert it with --valid_targets={own}" if own else "Run it on such a device"
            return f"it was converted for {min(made_for)}, and the device is {abi}. {cure}"
        if place == Place.CPU and Place.OPENCL in targets:
            return "it was converted for opencl. Give --place opencl, and a build that has it"
        if place == Place.OPENCL and Place.OPENCL not in targets:
            return f"it has no OpenCL kernels. Convert it with --valid_targets=opencl,{own}"
        return ""

    def inspect(self, data: bytes, path: Path) -> Inspection:
        found = self.found(data)
        cursor, place = Cursor(data), "its header"
        try:
            found = found.but(format_version=cursor.number("H"))
            stamp = cursor.take(16).partition(b"\0")[0]  # garbage follows the NUL
            found = found.but(converter_version=stamp.decode(errors="replace"))
            size = cursor.number("Q")
            if size >= 1 << 31:
                raise ValueError(f"its topology claims {size} bytes, too many for a flatbuffer")
            place = "its topology"
            topology = cursor.take(size)
            if found.format_version == 0:
                return found.but(details={"unchecked": "all past the header, in this old format"})
            found = _with_topology(found, Table.root(topology))
            place = "its weights"
            if found.format_version == 1:
                return _with_combined_weights(found, cursor.take(max(cursor.left, 4)))
            return _with_weights(found, cursor)
        except CutShortError as cut:
            return found.truncated(cut.missing, place)
        except (ValueError, LookupError) as error:
            return found.corrupt(f"{error}, in {place}")


def processor_of(abi: str) -> str | None:
    """Paddle-Lite's name for the target that has an ABI's kernels."""
    return _PROCESSORS.get(abi)


def _with_topology(found: Inspection, program: Table) -> Inspection:
    blocks = program.tables(0)
    ops = [op for block in blocks for op in block.tables(_Block.OPS)]
    variables = {each.text(0): each for each in blocks[0].tables(_Block.VARIABLES)}
    attributes = [
        {each.text(_Attribute.NAME): each for each in op.tables(_Op.ATTRIBUTES)} for op in ops
    ]

    def ports(op_type: str, side: _Op) -> list[Tensor]:
        columns = {
            named["col"].number(_Attribute.INTEGER): op.tables(side)[0].texts(1)[0]
            for op, named in zip(ops, attributes, strict=True)
            if op.text(_Op.TYPE) == op_type
        }
        return [_tensor(name, variables[name]) for _, name in sorted(columns.items())]

    def having(name: str) -> list[Table]:
        return [named[name] for named in attributes if name in named]

    # A kernel is named operator/alias/target/precision/layout.
    kernels = [each.text(_Attribute.TEXT).split("/") for each in having("__@kernel_type_attr@__")]
    targets = sorted({int(kernel[-3]) for kernel in kernels} & _TARGETS.keys(), reverse=True)
    arithmetic = {int(kernel[-2]) for kernel in kernels}
    stored = [f"int{each.number(_Attribute.INTEGER)}" for each in having("quantize_weight_bits")]
    return found.but(
        target=",".join(_TARGETS[target] for target in targets) or "host",
        precision=precision_of(
            [*stored, "float16" if _FP16_KERNEL in arithmetic else "float32"],
            integer_arithmetic=_INT8_KERNEL in arithmetic,
        ),
        inputs=ports("feed", _Op.OUTPUTS),
        outputs=ports("fetch", _Op.INPUTS),
        operators=counted(t for op in ops if (t := op.text(_Op.TYPE)) not in ("feed", "fetch")),
    )


def _tensor(name: str, variable: Table) -> Tensor:
    dense = 2
    if not variable.table(1).has(dense):
        return Tensor(name=name, dtype="unknown", shape=None)
    described = variable.table(1).table(dense).table(0)
    return paddle_tensor(name, described.number(0), described.numbers(1, "int64"))


def _with_combined_weights(found: Inspection, rest: bytes) -> Inspection:
    """In format 1 the weights are one flatbuffer of no stated size, so a cut shows as damage."""
    try:
        names = [weight.text(1) for weight in Table.root(rest).tables(0)]
    except ValueError:
        raise CutShortError(1) from None
    return found.but(details={"weights": f"{len(names)} tensors"})


def _with_weights(found: Inspection, cursor: Cursor) -> Inspection:
    version, meta_size = cursor.numbers("HH")
    if version:
        raise ValueError(f"the version is {version}, not 0")
    cursor.take(meta_size)
    header_size, count, largest = cursor.numbers("HHI")
    if header_size < 6:
        raise ValueError("the header is too small")
    cursor.take(header_size - 6)
    for index in range(count):
        try:
            size = cursor.number("I")
            # A record is its tensor, a name and a shape. A wild size is damage, not a cut.
            if not _RECORD_HEAD <= size <= 4 * largest + (1 << 16):
                raise ValueError(f"tensor {index + 1} of {count} claims {size} bytes")
            Table.root(cursor.take(size)[4:]).text(1)
        except CutShortError as cut:
            later = _RECORD_HEAD * (count - index - 1)
            return found.truncated(cut.missing + later, f"weight {index + 1} of {count}")
    if cursor.left:
        raise ValueError(f"{cursor.left} bytes follow the last tensor")
    return found.but(details={"weights": f"{count} tensors, with no checksum"})
