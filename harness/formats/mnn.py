"""MNN's `.mnn`, which has no mark. Fields are numbered as in `MNN.fbs`."""

from pathlib import Path

from harness.formats.binary.flatbuffer import Table
from harness.formats.binary.flatbuffer_format import FlatbufferFormat
from harness.formats.inspection import UNKNOWN, Inspection, Tensor, counted, precision_of

# As in a C enum, a number is that of the next name.
_OPERATOR_TYPES = """
0 AbsVal QuantizedAdd ArgMax AsString InstanceNorm BatchToSpaceND Copy BinaryOp Bnll Cast Concat
Const Convolution ConvolutionDepthwise Crop CropAndResize ImageProcess Deconvolution
DeconvolutionDepthwise Dequantize DetectionOutput Dropout Eltwise ELU Unique Exp ExpandDims Fill
Flatten Im2Col Gather GatherV2 Im2Seq InnerProduct Input Interp Log LRN LSTM MatMul MoE
NonMaxSuppression NonMaxSuppressionV2 Normalize Pack Padding Permute Pooling Power PReLU PriorBox
Proposal QuantizedAvgPool QuantizedBiasAdd QuantizedConcat QuantizedDepthwiseConv2D
QuantizedLogistic RasterAndInterpolate QuantizedMaxPool Texture RasterDiff QuantizedReshape
QuantizedSoftmax QuantizeMaxMin QuantizeV2 Range Rank ReduceJoin Reduction ReLU ReLU6
RequantizationRange Requantize Reshape Resize RNN ROIPooling Scale Selu Seq2Out Shape Sigmoid Size
Slice SliceTf Softmax SpaceToBatchND SpatialProduct Col2Im Segment Squeeze StridedSlice CastLike
StringSplit StringToNumber TanH TfQuantizedConv2D Threshold Tile TopKV2 Transpose UnaryOp Unpack
Where Moments RNNSequenceGRU BatchMatMul Unsqueeze CosineSimilarity DepthToSpace SpaceToDepth
ReverseSequence Pooling3D Convolution3D MatrixBandPart GatherND DetectionPostProcess UnravelIndex
ScatterNd OneHot BroadcastTo Dilation2D Interp3D 128 Raster ConvertTensor ArgMin LinSpace
RandomUniform TensorArray TensorArraySize TensorArrayRead TensorArrayWrite TensorArrayGather
TensorArrayScatter TensorArraySplit TensorArrayConcat LSTMBlockCell Reverse ROIAlign RandomNormal
TensorArrayInsert TensorArrayErase EyeLike CumSum Det CumProd ScatterElements GatherElements Svd
Histogram DynamicQuant Stft 256 Plugin Select ZerosLike Broastcast SetDiff1D ReluGrad Identity
PoolGrad SoftmaxGrad Conv2DBackPropFilter TrainableParam BatchNorm ConvTranspose3D ZeroGrad 299
Attention FmhaV2 Fmhca SeqLen2Spatial SplitGeLU GroupNorm LinearAttention RoPE FusedLinear
GatedRMSNorm 512 Extra ConvInt8 Int8ToFloat DepthwiseConvInt8 517 FloatToInt8 EltwiseInt8 600 While
If 603 LayerNorm GridSample
"""
# MNN computes in 32 bits, whatever the file declares.
_DTYPES = {1: "float32", 2: "float32", 3: "int32", 4: "uint8", 6: "int8", 9: "int32", 10: "int32"}
_CONVOLUTIONS = ("Convolution", "ConvolutionDepthwise", "Deconvolution", "DeconvolutionDepthwise")
_FLOAT16_WEIGHTS = 3  # a type of IDSTQuan; the others are integers
_SOURCES = ("Caffe", "TensorFlow", "TFLite", "ONNX", "PyTorch")


class MnnFile(FlatbufferFormat):
    name = "mnn"
    suffixes = (".mnn",)
    runtime = "mnn"
    rearranges = True
    stamped = True

    def companions(self, path: Path) -> list[Path]:
        """A file converted with `--saveExternalData` has its weights beside it."""
        return [each for each in [path.with_name(f"{path.name}.weight")] if each.exists()]

    def read(self, root: Table, data: bytes) -> Inspection:
        root.text(0)  # it is written first, so it lies last
        types, names = _operator_types(), root.texts(7)
        steps = [(types.get(it.number(5), f"Op{it.number(5)}"), it) for it in root.tables(3)]
        if not steps:
            raise ValueError("it has no operators")
        inputs = [_input(names[it.numbers(4)[0]], it) for kind, it in steps if kind == "Input"]
        read = {index for _, it in steps for index in it.numbers(0)}
        ends = [names[index] for _, it in steps for index in it.numbers(4) if index not in read]
        weights = [it.table(2) for kind, it in steps if kind in _CONVOLUTIONS]
        return self.found(data).but(
            converter_version=root.table(2).text(2) or None if root.has(2) else None,
            precision=precision_of(
                (
                    "float16" if it.table(3).number(2) == _FLOAT16_WEIGHTS else "int8"
                    for it in weights
                    if it.has(3) and it.table(3).has(0)
                ),
                integer_arithmetic=any("Int8" in kind for kind, _ in steps)
                or any(described.has(4) for described in root.tables(1)),
            ),
            inputs=inputs,
            # A session gives its outputs in the order of their names.
            outputs=[
                Tensor(name=name, dtype=UNKNOWN, shape=None)
                for name in sorted(root.texts(4) or ends)
            ],
            operators=counted(kind for kind, _ in steps if kind != "Input"),
            details={"made from": dict(enumerate(_SOURCES)).get(root.number(6, "int8"), UNKNOWN)},
        )


def _operator_types() -> dict[int, str]:
    types, number = {}, 0
    for word in _OPERATOR_TYPES.split():
        if word.isdigit():
            number = int(word)
        else:
            types[number], number = word, number + 1
    return types


def _input(name: str, operator: Table) -> Tensor:
    declared = operator.table(2)
    return Tensor(
        name=name,
        dtype=_DTYPES.get(declared.number(1, default=1), UNKNOWN),
        shape=[size if size > 0 else None for size in declared.numbers(0)],
    )
