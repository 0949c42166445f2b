"""ONNX Runtime's `.ort`, which its mobile builds load. Fields are numbered as in `ort.fbs`."""

from harness.formats.binary.flatbuffer import Table
from harness.formats.binary.flatbuffer_format import FlatbufferFormat
from harness.formats.inspection import UNKNOWN, Inspection, Tensor, counted, precision_of

_TYPES = """
float32 uint8 int8 uint16 int16 int32 int64 string bool float16 float64 uint32 uint64 complex64
complex128 bfloat16
"""
_DTYPES = dict(enumerate(_TYPES.split(), start=1))
_TENSOR = 1  # of the union TypeInfoValue
_X86_ONLY = "com.microsoft.nchwc"
_INTEGER_ARITHMETIC = ("Quantize", "QLinear", "QGemm", "Integer")


class Ort(FlatbufferFormat):
    name = "ort"
    suffixes = (".ort",)
    mark = rb".{4}ORTM"
    runtime = "onnxruntime"

    def read(self, root: Table, data: bytes) -> Inspection:
        model = root.table(1)
        graph = model.table(7)
        nodes = [(node.text(2), node.text(5)) for node in graph.tables(2)]
        weights = {it.text(0): _DTYPES.get(it.number(3), UNKNOWN) for it in graph.tables(0)}
        for weight in graph.tables(0):
            weight.length(4)
        for field in (2, 3, 4, 6):  # these are written first, so they lie last
            model.text(field)
        declared = {value.text(0): value for value in graph.tables(1)}
        if strangers := {*graph.texts(5), *graph.texts(6)} - declared.keys():
            raise ValueError(f"it does not describe its tensor {min(strangers)}")
        return self.found(data).but(
            format_version=int(root.text(0)),
            target="x86" if any(domain == _X86_ONLY for domain, _ in nodes) else None,
            precision=precision_of(
                weights.values(),
                integer_arithmetic=any(
                    word in kind for _, kind in nodes for word in _INTEGER_ARITHMETIC
                ),
            ),
            inputs=[_tensor(declared[name]) for name in graph.texts(5) if name not in weights],
            outputs=[_tensor(declared[name]) for name in graph.texts(6)],
            operators=counted(f"{domain}:{kind}" if domain else kind for domain, kind in nodes),
            metadata={entry.text(0): entry.text(1) for entry in model.tables(9)},
        )


def _tensor(value: Table) -> Tensor:
    if value.table(2).number(1, "uint8") != _TENSOR:
        return Tensor(name=value.text(0), dtype=UNKNOWN, shape=None)
    tensor, shape = value.table(2).table(2), None
    if tensor.has(1):
        sizes = [axis.table(0).number(1, "int64") for axis in tensor.table(1).tables(0)]
        shape = [size if size > 0 else None for size in sizes]
    return Tensor(name=value.text(0), dtype=_DTYPES.get(tensor.number(0), UNKNOWN), shape=shape)
