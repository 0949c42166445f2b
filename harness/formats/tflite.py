"""LiteRT's, and before it TensorFlow Lite's, `.tflite`. Fields are numbered as in `schema.fbs`."""

from harness.formats.binary.flatbuffer import Table
from harness.formats.binary.flatbuffer_format import FlatbufferFormat
from harness.formats.inspection import UNKNOWN, Inspection, Tensor, counted, precision_of

_TYPES = """
float32 float16 int32 uint8 int64 string bool int16 complex64 int8 float64 complex128 uint64
resource variant uint32 uint16 int4 bfloat16 int2 uint4
"""
_BUILTIN_OPERATORS = """
ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE
EMBEDDING_LOOKUP FLOOR FULLY_CONNECTED HASHTABLE_LOOKUP L2_NORMALIZATION L2_POOL_2D
LOCAL_RESPONSE_NORMALIZATION LOGISTIC LSH_PROJECTION LSTM MAX_POOL_2D MUL RELU RELU_N1_TO_1 RELU6
RESHAPE RESIZE_BILINEAR RNN SOFTMAX SPACE_TO_DEPTH SVDF TANH CONCAT_EMBEDDINGS SKIP_GRAM CALL CUSTOM
EMBEDDING_LOOKUP_SPARSE PAD UNIDIRECTIONAL_SEQUENCE_RNN GATHER BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND
TRANSPOSE MEAN SUB DIV SQUEEZE UNIDIRECTIONAL_SEQUENCE_LSTM STRIDED_SLICE BIDIRECTIONAL_SEQUENCE_RNN
EXP TOPK_V2 SPLIT LOG_SOFTMAX DELEGATE BIDIRECTIONAL_SEQUENCE_LSTM CAST PRELU MAXIMUM ARG_MAX
MINIMUM LESS NEG PADV2 GREATER GREATER_EQUAL LESS_EQUAL SELECT SLICE SIN TRANSPOSE_CONV
SPARSE_TO_DENSE TILE EXPAND_DIMS EQUAL NOT_EQUAL LOG SUM SQRT RSQRT SHAPE POW ARG_MIN FAKE_QUANT
REDUCE_PROD REDUCE_MAX PACK LOGICAL_OR ONE_HOT LOGICAL_AND LOGICAL_NOT UNPACK REDUCE_MIN FLOOR_DIV
REDUCE_ANY SQUARE ZEROS_LIKE FILL FLOOR_MOD RANGE RESIZE_NEAREST_NEIGHBOR LEAKY_RELU
SQUARED_DIFFERENCE MIRROR_PAD ABS SPLIT_V UNIQUE CEIL REVERSE_V2 ADD_N GATHER_ND COS WHERE RANK ELU
REVERSE_SEQUENCE MATRIX_DIAG QUANTIZE MATRIX_SET_DIAG ROUND HARD_SWISH IF WHILE
NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 SCATTER_ND SELECT_V2 DENSIFY SEGMENT_SUM BATCH_MATMUL
PLACEHOLDER_FOR_GREATER_OP_CODES CUMSUM CALL_ONCE BROADCAST_TO RFFT2D CONV_3D IMAG REAL COMPLEX_ABS
HASHTABLE HASHTABLE_FIND HASHTABLE_IMPORT HASHTABLE_SIZE REDUCE_ALL CONV_3D_TRANSPOSE VAR_HANDLE
READ_VARIABLE ASSIGN_VARIABLE BROADCAST_ARGS RANDOM_STANDARD_NORMAL BUCKETIZE RANDOM_UNIFORM
MULTINOMIAL GELU DYNAMIC_UPDATE_SLICE RELU_0_TO_1 UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX
UNSORTED_SEGMENT_SUM ATAN2 UNSORTED_SEGMENT_MIN SIGN BITCAST BITWISE_XOR RIGHT_SHIFT
"""
_DTYPES = dict(enumerate(_TYPES.split()))
_OPERATORS = dict(enumerate(_BUILTIN_OPERATORS.split()))


class Tflite(FlatbufferFormat):
    name = "tflite"
    suffixes = (".tflite", ".lite", ".litert")
    mark = rb".{4}TFL3"
    runtime = "litert"
    rearranges = True

    def read(self, root: Table, data: bytes) -> Inspection:
        buffers = root.tables(4)
        # A large model keeps its weights after the tables.
        end = max((it.number(1, "uint64") + it.number(2, "uint64") for it in buffers), default=0)
        if end > len(data):
            return self.found(data).truncated(end - len(data), "its weights")
        filled = [bool(it.length(0) or it.number(2, "uint64")) for it in buffers]
        codes = [_operator(code) for code in root.tables(1)]
        graphs = root.tables(2)
        main, tensors = graphs[0], graphs[0].tables(0)
        names = _signature_names(root)

        quantised = {it for it in tensors if _quantisation(it)[0]}
        is_weight = {it: filled[it.number(2, "uint32")] for it in tensors}
        stored = [it for it in tensors if it in quantised or _dtype(it) == "float16"]
        noted = {it.text(0): buffers[it.number(1, "uint32")] for it in root.tables(6)}
        details = {"made by": root.text(3)}
        if oldest := noted.get("min_runtime_version"):
            details["oldest runtime"] = bytes(oldest.numbers(0, "uint8")).rstrip(b"\0").decode()
        return self.found(data).but(
            format_version=root.number(0, "uint32"),
            precision=precision_of(
                (_dtype(it) for it in stored if is_weight[it]),
                integer_arithmetic=not all(is_weight[it] for it in quantised),
            ),
            inputs=[_tensor(tensors[index], names.get(index)) for index in main.numbers(1)],
            outputs=[_tensor(tensors[index], names.get(index)) for index in main.numbers(2)],
            operators=counted(
                codes[each.number(0, "uint32")] for graph in graphs for each in graph.tables(3)
            ),
            details={key: value for key, value in details.items() if value},
        )


def _operator(code: Table) -> str:
    number = max(code.number(0, "int8"), code.number(3))  # the first field stops at 127
    return code.text(1) or _OPERATORS.get(number, f"BUILTIN_{number}")


def _signature_names(root: Table) -> dict[int, str]:
    """The names that the source gave. The tensors' own are like `PartitionedCall:1`."""
    return {
        entry.number(1, "uint32"): entry.text(0)
        for signature in root.tables(7)
        if signature.number(4, "uint32") == 0
        for entry in (*signature.tables(1), *signature.tables(0))
    }


def _dtype(tensor: Table) -> str:
    return _DTYPES.get(tensor.number(1, "int8"), UNKNOWN)


def _quantisation(tensor: Table) -> tuple[float | None, int]:
    """The step and the zero point, of the first channel if each has its own."""
    if not (tensor.has(4) and _dtype(tensor).startswith(("int", "uint"))):
        return None, 0
    steps, zeros = tensor.table(4).numbers(2, "float32"), tensor.table(4).numbers(3, "int64")
    return next(iter(steps), 0) or None, next(iter(zeros), 0)


def _tensor(tensor: Table, name: str | None) -> Tensor:
    step, zero = _quantisation(tensor)
    sizes = tensor.numbers(7) or tensor.numbers(0)  # only the former has -1 for an open axis
    return Tensor(
        name=name or tensor.text(3),
        dtype=_dtype(tensor),
        shape=[size if size >= 0 else None for size in sizes],
        step=step,
        zero=zero,
    )
