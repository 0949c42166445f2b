"""ncnn's `.param`, a text with a line for each layer, and the `.bin` that holds its weights."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from harness.formats.base import FileFormat
from harness.formats.inspection import Inspection, Tensor, counted, precision_of

_SIZES = ("2", "11", "1", "0")  # an Input's keys for channels, depth, height and width
_INT8_SCALES = "8"
_QUANTISABLE = ("Convolution", "ConvolutionDepthWise", "InnerProduct")
_FLOAT16_TAG = 0x01306B47  # stands before each array of such weights


class _Layer(NamedTuple):
    kind: str
    reads: list[str]
    writes: list[str]
    settings: dict[str, str]


class NcnnParam(FileFormat):
    name = "ncnn"
    suffixes = (".param",)
    mark = rb"7767517\s"
    runtime = "ncnn"
    rearranges = True

    def companions(self, path: Path) -> list[Path]:
        return [path.with_suffix(".bin")]

    def inspect(self, data: bytes, path: Path) -> Inspection:
        found = self.found(data)
        rows = [line.split() for line in data.decode(errors="replace").splitlines() if line.strip()]
        try:
            if len(rows) < 2 or len(rows[2:]) < int(rows[1][0]):
                return found.truncated(1, "its list of layers")
            layers = [_layer(row) for row in rows[2:]]
            inputs = [_input(layer, layers) for layer in layers if layer.kind == "Input"]
        except (ValueError, IndexError):
            if not data.endswith(b"\n"):
                return found.truncated(1, "its last layer")
            return found.corrupt("a line is not a layer's type, name, counts, blobs and settings")
        if any(layer.kind.startswith("pnnx.") for layer in layers):
            return found.corrupt("it is pnnx's own graph. Give the .ncnn.param that lies beside it")
        read = {blob for layer in layers for blob in layer.reads}
        return found.but(
            precision=precision_of(
                ["float16"] if _holds_float16(path.with_suffix(".bin")) else [],
                integer_arithmetic=any(
                    layer.kind in _QUANTISABLE and layer.settings.get(_INT8_SCALES, "0") != "0"
                    for layer in layers
                ),
            ),
            inputs=inputs,
            outputs=[
                Tensor(name=blob, dtype="float32", shape=None)
                for layer in layers
                for blob in layer.writes
                if blob not in read
            ],
            operators=counted(layer.kind for layer in layers if layer.kind != "Input"),
        )


def _layer(row: Sequence[str]) -> _Layer:
    kind, _name, read, written, *rest = row
    middle, end = int(read), int(read) + int(written)
    if len(rest) < end:
        raise ValueError
    settings = {key: value for key, _, value in (word.partition("=") for word in rest[end:])}
    return _Layer(kind, rest[:middle], rest[middle:end], settings)


def _input(layer: _Layer, layers: Sequence[_Layer]) -> Tensor:
    """With a batch axis before the blob's own. Most files leave the sizes out."""
    name = layer.writes[0]
    sizes = [size for key in _SIZES if (size := int(layer.settings.get(key, 0)))]
    is_index = any(each.kind == "Embed" and name in each.reads for each in layers)
    return Tensor(
        name=name,
        dtype="int32" if is_index else "float32",
        shape=(1, *sizes) if "0" in layer.settings and min(sizes, default=0) > 0 else None,
    )


def _holds_float16(weights: Path) -> bool:
    import numpy as np

    return weights.is_file() and _FLOAT16_TAG in np.fromfile(weights, "<u4")
