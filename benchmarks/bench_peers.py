"""The in-tree runtime beside its peers, by `harness bench`. Each figure is in-tree over peer.

Run: python -m benchmarks.bench_peers [--model rec] [--peer openvino] [--threads 1] [--rounds 10]

All compute in float32, and every answer is checked. The first run converts the models for LiteRT,
which installs TensorFlow and takes some minutes.
"""

import argparse
import json
import re
import tempfile
from pathlib import Path

import numpy as np
import onnx

from harness.analysis.statistics import speed
from harness.analysis.statistics.starts import MEASURES, entries
from harness.campaigns.bench.rounds import Effort
from harness.campaigns.bench.run import bench
from harness.campaigns.session import Settings
from harness.campaigns.target import Target
from harness.core.environments import python_environment
from harness.report import wording
from tests import ppocr
from tests.runtime.engine.test_models import USUAL, onnx_file

BACKENDS = Path(__file__).with_name("peers")
PEERS = {
    "intree@0.4": "intree@0.4",
    "onnxruntime": "onnxruntime",
    "onnxruntime-saved": f"python:{BACKENDS / 'saved_onnxruntime.py'}",
    "openvino": f"python:{BACKENDS / 'float32_openvino.py'}",
    "paddlelite": "paddlelite@2.14rc0",
    "litert": "litert",
    "ncnn": "ncnn",
    "mnn": "mnn",
}
ON_MORE_THREADS = ("intree@0.4", "onnxruntime", "openvino")
WITH_PLAIN_SHUFFLES = ("litert", "ncnn", "mnn")
MODELS = ("rec", "det", "shufflenet_v2")
OPENVINO = "openvino==2026.5.1"


def processor() -> str:
    """Its name, and which of the extensions that matter here it has."""
    text = Path("/proc/cpuinfo").read_text()
    facts = dict(re.findall(r"^(model name|cpu family|model)\s*: (.*)", text, re.MULTILINE))
    extensions = ("avx2", "avx512bw", "avx512_vnni", "avx_vnni", "asimd", "asimddp")
    has = [each for each in extensions if each in text.split()]
    return f"Processor: {', '.join(f'{k} {v}' for k, v in facts.items())}; with {', '.join(has)}"


def with_interval(ratio: speed.Ratio | None) -> str:
    return f"{ratio.value:.2f} ({ratio.low:.2f} to {ratio.high:.2f})" if ratio else ""


def plain_shuffles(path: Path) -> Path:
    """ShuffleNet with its shuffles as PyTorch exports them, over five axes of fixed size.

    That is the form that the peers' converters know. onnx2tf writes a broken file for the other.
    """
    model = onnx.load(onnx_file("shufflenet_v2"))
    constants = {it.name: onnx.numpy_helper.to_array(it) for it in model.graph.initializer}
    nodes = list(model.graph.node)
    for swap in (node for node in nodes if node.op_type == "Transpose"):
        [split] = (node for node in nodes if swap.input[0] in node.output)
        [join] = (node for node in nodes if swap.output[0] in node.input)
        model.graph.node.remove(next(node for node in nodes if join.input[1] in node.output))
        half = int(constants[split.input[1]][2])
        side = 28 * 58 // half  # each stage doubles the channels and halves the side
        swap.attribute[0].ints.append(4)
        for node, shape in ((split, (1, 2, half, side, side)), (join, (1, 2 * half, side, side))):
            node.input[1] = f"{node.output[0]}.shape"
            sizes = onnx.numpy_helper.from_array(np.array(shape, np.int64), node.input[1])
            model.graph.initializer.append(sizes)
    onnx.save(model, path)
    return path


def settings_in(folder: Path, peers: list[str]) -> Settings:
    """JSON is YAML."""
    models = {
        name: {
            "shapes": {"x": ppocr.SHAPES[name]},
            "exports": {"onnx": ppocr.onnx_file(name), "paddle": ppocr.paddle_folder(name)},
            "tolerance": {"relative": 0.01},  # MNN's detection is off by 0.2%
        }
        for name in ("rec", "det")
    }
    models["shufflenet_v2_plain"] = {
        "shapes": {"x": USUAL["shufflenet_v2"]},
        "source": plain_shuffles(folder / "shufflenet_v2_plain.onnx"),
    }
    env = {"SAVED_GRAPHS": folder, "ORT_DISABLE_TELEMETRY": "1"}
    if "openvino" in peers:  # without its dependencies, one of which is its telemetry
        env["OPENVINO_PACKAGES"] = python_environment([OPENVINO], dependencies=False).site_packages
    devices = {"local": {"transport": "local", "env": env}}
    for name, content in (("models", models), ("devices", devices)):
        (folder / f"{name}.yaml").write_text(json.dumps({name: content}, default=str))
    return Settings(
        devices=folder / "devices.yaml", catalog=folder / "models.yaml", out=folder / "run"
    )


def compare(model: str, threads: int, peers: list[str], settings: Settings, rounds: int) -> None:
    def target(peer: str) -> Target:
        plain = model == "shufflenet_v2" and peer in WITH_PLAIN_SHUFFLES
        name = f"{model}_plain" if plain else model
        return Target(device=("local",), model=name, build=PEERS.get(peer, peer), threads=threads)

    peers = [peer for peer in peers if threads == 1 or peer in ON_MORE_THREADS]
    targets = [*map(target, ("intree", *peers))]
    ours, *others = entries(bench(targets, settings, effort=Effort(rounds=rounds)).results)
    for peer, theirs in zip(peers, others, strict=True):
        ratios = [speed.compare(ours.starts, theirs.starts, each) for each in MEASURES.values()]
        figures = map(with_interval, ratios)
        times = " / ".join(f"{it.medians['latency'] or 0:.2f}" for it in (ours, theirs))
        trouble = wording.cause(ours.result) or wording.cause(theirs.result)
        print("|", " | ".join((model, str(threads), peer, trouble or times, *figures)), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", action="append", choices=MODELS)
    parser.add_argument("--peer", action="append", choices=PEERS)
    parser.add_argument("--threads", action="append", type=int)
    parser.add_argument("--rounds", type=int, default=10)
    asked = parser.parse_args()
    peers = asked.peer or list(PEERS)
    print(processor())
    print("| model | threads | peer | ms | latency | load + first inference | added memory |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        settings = settings_in(Path(scratch), peers)
        for model in asked.model or MODELS:
            for threads in asked.threads or (1, 2):
                compare(model, threads, peers, settings, asked.rounds)


if __name__ == "__main__":
    main()
