"""OpenVINO's IR: an `.xml` that describes the graph, and the `.bin` that holds its weights."""

from pathlib import Path
from xml.etree import ElementTree

from harness.formats.base import FileFormat
from harness.formats.inspection import UNKNOWN, Inspection, Tensor, counted, precision_of

_WIDTHS = (8, 16, 32, 64)
# A port and a constant spell their types differently.
_DTYPES = {
    **{f"{short}{bits}": f"float{bits}" for short in ("f", "fp") for bits in _WIDTHS[1:]},
    **{f"i{bits}": f"int{bits}" for bits in _WIDTHS},
    **{f"u{bits}": f"uint{bits}" for bits in _WIDTHS},
    "bool": "bool",
    "bf16": "bfloat16",
}
_NOT_OPERATORS = ("Parameter", "Const", "Result")


class OpenVinoIr(FileFormat):
    name = "openvino"
    suffixes = (".xml",)
    mark = rb"(\xef\xbb\xbf)?(<\?xml[^>]*>)?\s*<net[\s>]"
    runtime = "openvino"
    rearranges = True

    def is_named_like(self, path: Path) -> bool:
        """Folders hold all kinds of XML."""
        return super().is_named_like(path) and path.with_suffix(".bin").exists()

    def companions(self, path: Path) -> list[Path]:
        return [path.with_suffix(".bin")]

    def inspect(self, data: bytes, path: Path) -> Inspection:
        try:
            return self._read(ElementTree.fromstring(data), self.found(data), path)
        except ElementTree.ParseError as error:
            if b"</net>" not in data:
                return self.found(data).truncated(len("</net>"), "its graph")
            return self.found(data).corrupt(f"its XML cannot be read: {error}")
        except (LookupError, ValueError):
            return self.found(data).corrupt("a layer lacks its ports, its edges or their sizes")

    def _read(self, net: ElementTree.Element, found: Inspection, path: Path) -> Inspection:
        layers = net.findall("layers/layer")
        constants = [it.attrib for it in net.findall(".//layer[@type='Const']/data")]
        end = max((int(it["offset"]) + int(it["size"]) for it in constants), default=0)
        weights = path.with_suffix(".bin")
        if weights.is_file() and (missing := end - weights.stat().st_size) > 0:
            return found.truncated(missing, f"its weights, {weights.name}")
        tensors = {
            (layer.attrib["id"], port.attrib["id"]): _tensor(layer, port)
            for layer in layers
            for port in layer.findall("output/port")
        }
        feeders = {
            edge.attrib["to-layer"]: (edge.attrib["from-layer"], edge.attrib["from-port"])
            for edge in net.findall("edges/edge")
        }
        kinds = {layer.attrib["id"]: layer.attrib["type"] for layer in layers}
        release = net.find("rt_info/Runtime_version")
        return found.but(
            format_version=int(net.attrib["version"]),
            converter_version=None if release is None else release.attrib["value"].split("-")[0],
            precision=precision_of(
                (_DTYPES.get(it.get("element_type", ""), UNKNOWN) for it in constants),
                integer_arithmetic="FakeQuantize" in kinds.values(),
            ),
            inputs=[it for (layer, _), it in tensors.items() if kinds[layer] == "Parameter"],
            outputs=[tensors[feeders[layer]] for layer, kind in kinds.items() if kind == "Result"],
            operators=counted(kind for kind in kinds.values() if kind not in _NOT_OPERATORS),
        )


def _tensor(layer: ElementTree.Element, port: ElementTree.Element) -> Tensor:
    sizes = [int(axis.text or "") for axis in port.findall("dim")]
    return Tensor(
        name=port.get("names", "").split(",")[0] or layer.attrib["name"],
        dtype=_DTYPES.get(port.get("precision", "").lower(), UNKNOWN),
        shape=[size if size >= 0 else None for size in sizes],
    )
