"""The in-tree runtime beside its peers, by `harness bench`. Each figure is in-tree over peer.

Run: python -m benchmarks.bench_peers [--model rec] [--peer openvino] [--threads 1] [--rounds 12]
"""

import argparse
import json
import tempfile
from pathlib import Path

from harness.analysis.statistics import speed
from harness.analysis.statistics.starts import MEASURES, entries
from harness.campaigns.bench.rounds import Effort
from harness.campaigns.bench.run import bench
from harness.campaigns.session import Settings
from harness.campaigns.target import Target
from harness.core.environments import python_environment
from harness.report import wording
from tests import ppocr

BACKENDS = Path(__file__).with_name("peers")
PEERS = {
    "onnxruntime": "onnxruntime",
    "onnxruntime-saved": f"python:{BACKENDS / 'saved_onnxruntime.py'}",
    "openvino": f"python:{BACKENDS / 'float32_openvino.py'}",
    "paddlelite": "paddlelite@2.14rc0",
}
MODELS = ("rec", "det", "shufflenet_v2")
OPENVINO = "openvino==2026.5.1"


def settings_in(folder: Path, peers: list[str]) -> Settings:
    """JSON is YAML."""
    models = {
        name: {
            "shapes": {"x": ppocr.SHAPES[name]},
            "exports": {"onnx": ppocr.onnx_file(name), "paddle": ppocr.paddle_folder(name)},
        }
        for name in ("rec", "det")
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
    # Paddle-Lite's wheel has no thread count.
    peers = [peer for peer in peers if threads == 1 or peer != "paddlelite"]
    targets = [
        Target(device=("local",), model=model, build=build, threads=threads)
        for build in ("intree", *map(PEERS.get, peers))
    ]
    ours, *others = entries(bench(targets, settings, effort=Effort(rounds=rounds)).results)
    for peer, theirs in zip(peers, others, strict=True):
        ratios = [speed.compare(ours.starts, theirs.starts, each) for each in MEASURES.values()]
        figures = [f"{r.value:.2f} ({r.low:.2f} to {r.high:.2f})" if r else "" for r in ratios]
        times = " / ".join(f"{it.medians['latency'] or 0:.2f}" for it in (ours, theirs))
        trouble = wording.cause(ours.result) or wording.cause(theirs.result)
        print("|", " | ".join((model, str(threads), peer, trouble or times, *figures)), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", action="append", choices=MODELS)
    parser.add_argument("--peer", action="append", choices=PEERS)
    parser.add_argument("--threads", action="append", type=int)
    parser.add_argument("--rounds", type=int, default=12)
    asked = parser.parse_args()
    peers = asked.peer or list(PEERS)
    print("| model | threads | peer | ms | latency | load + first inference | added memory |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        settings = settings_in(Path(scratch), peers)
        for model in asked.model or MODELS:
            for threads in asked.threads or (1, 2):
                compare(model, threads, peers, settings, asked.rounds)


if __name__ == "__main__":
    main()
