"""What quantisation gains and costs: file size, latency, and the lines found and read.

Run: python -m benchmarks.quantisation [sizes] [speed] [lines] [text]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from scipy import ndimage

from benchmarks.bench_peers import settings_in, with_interval
from benchmarks.engine import both_precisions, calibration_samples, loaded, picture
from harness.analysis.statistics import speed
from harness.analysis.statistics.starts import MEASURES, entries
from harness.campaigns.bench.rounds import Effort
from harness.campaigns.bench.run import bench
from harness.campaigns.target import Target
from harness.core.build import Precision
from harness.models import drawing
from harness.runtime.opt import read_model
from harness.runtime.opt.conversion import convert, convert_calibrated
from tests import ppocr

PAGES = 100
LINE_SEEDS = range(1000, 1500)


def resnet18(path: Path) -> Path:
    """Untrained, with batch normalisation already folded: latency does not depend on weights."""
    rng, nodes, weights = np.random.default_rng(0), [], []

    def add(op, *inputs, **attributes):
        nodes.append(onnx.helper.make_node(op, inputs, [f"t{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def weight(*shape):
        values = rng.normal(0, np.prod(shape[1:]) ** -0.5, shape).astype(np.float32)
        weights.append(onnx.numpy_helper.from_array(values, f"w{len(weights)}"))
        return weights[-1].name

    def conv(x, inputs, outputs, size, stride=1):
        filters = weight(outputs, inputs, size, size)
        return add("Conv", x, filters, strides=[stride] * 2, pads=[size // 2] * 4)

    x, width = add("Relu", conv("x", 3, 64, 7, 2)), 64
    x = add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for wider in (64, 64, 128, 128, 256, 256, 512, 512):
        y = conv(add("Relu", conv(x, width, wider, 3, wider // width)), wider, wider, 3)
        shortcut = x if wider == width else conv(x, width, wider, 1, 2)
        x, width = add("Relu", add("Add", y, shortcut)), wider
    y = add("Gemm", add("Flatten", add("GlobalAveragePool", x)), weight(1000, 512), transB=1)
    ports = [
        [onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)]
        for name, shape in (("x", (1, 3, 224, 224)), (y, (1, 1000)))
    ]
    graph = onnx.helper.make_graph(nodes, "resnet18", *ports, weights)
    opsets = [onnx.helper.make_opsetid("", 17)]
    onnx.save(onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
    return path


def benched(model: str, precisions: list[Precision], folder: Path, rounds: int):
    targets = [Target(device=("local",), model=model, precision=each) for each in precisions]
    return entries(bench(targets, settings_in(folder, []), effort=Effort(rounds=rounds)).results)


def sizes(folder: Path) -> None:
    precisions = [each for each in Precision if each != Precision.FP16]
    for model in ("rec", "shufflenet_v2"):
        results = [entry.result for entry in benched(model, precisions, folder, rounds=1)]
        whole = results[0].artifact.size
        for result in results:
            size = result.artifact.size
            print(f"{model} {result.case.precision}: {size} B, {size / whole:.1%}, {result.status}")


def latency(folder: Path) -> None:
    for model in ("det", str(resnet18(folder / "resnet18.onnx"))):
        floats, integers = benched(model, [Precision.FP32, Precision.INT8], folder, rounds=12)
        gain = speed.compare(floats.starts, integers.starts, MEASURES["latency"])
        print(f"{Path(model).stem}: INT8's speed over float32's is {with_interval(gain)}")


def lines_in(scores: np.ndarray) -> np.ndarray:
    """Numbered regions, less the thin or faint specks that PaddleOCR's own defaults drop."""
    regions = ndimage.label(scores > 0.3)[0]
    for label, box in enumerate(ndimage.find_objects(regions), 1):
        if min(regions[box].shape) < 3 or scores[regions == label].mean() < 0.6:
            regions[regions == label] = 0
    return regions


def lines(folder: Path) -> None:
    """A line counts as found if one region of the other mask overlaps it by half their union."""

    def regions(graph):
        with loaded(graph, "det", folder) as engine:
            return [lines_in(engine.run(picture("det", seed))[0][0, 0]) for seed in range(PAGES)]

    model = read_model(ppocr.paddle_folder("det"))
    integer, kept = convert_calibrated(model, [{"x": x} for x in calibration_samples("det")])
    found = []
    for wanted, got in zip(regions(convert(model)), regions(integer), strict=True):
        for line in (wanted == label for label in np.unique(wanted) if label):
            others = (got == label for label in np.unique(got[line]) if label)
            found.append(any((line & o).sum() * 2 >= (line | o).sum() for o in others))
    print(f"INT8 finds {sum(found)} of {len(found)} lines; {len(kept)} layers stay float32")


def text(folder: Path) -> None:
    """How many drawn lines recognition reads exactly. None was among the calibration samples."""
    alphabet = np.array(ppocr.characters())
    for name, graph in zip(("float32", "INT8"), both_precisions("rec"), strict=True):
        right = 0
        with loaded(graph, "rec", folder) as engine:
            for seed in LINE_SEEDS:
                best = engine.run(picture("rec", seed))[0][0].argmax(-1)
                read = "".join(alphabet[best[np.diff(best, prepend=-1) != 0]])
                drawn = drawing.line(np.random.default_rng(seed), *ppocr.SHAPES["rec"][2:])[1]
                right += read.replace(" ", "") == drawn
        print(f"{name} reads {right} of {len(LINE_SEEDS)} lines exactly")


if __name__ == "__main__":
    parts = {"sizes": sizes, "speed": latency, "lines": lines, "text": text}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
