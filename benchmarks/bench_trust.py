"""How often `harness bench` sees a difference that is not there, and finds one that is.

Run: python -m benchmarks.bench_trust [--runs 20] [--duration 60]

Both builds are ONNX Runtime on `ocr_rec`. The planted one spins after each call, for 5% of the
time that the call took.
"""

import argparse
import os
import tempfile
from pathlib import Path
from statistics import median

from harness.analysis.statistics.speed import Ratio
from harness.analysis.statistics.starts import entries
from harness.campaigns.bench.rounds import Effort
from harness.campaigns.bench.run import bench
from harness.campaigns.session import Settings
from harness.campaigns.target import Target

BACKEND = """
import os
from time import perf_counter

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

class Predictor:
    def __init__(self, path):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(path, options)

    def run(self, inputs):
        began = perf_counter()
        outputs = self.session.run(None, inputs)
        until = began + (perf_counter() - began) * {factor}
        while perf_counter() < until:
            pass
        return outputs

def load(path, options):
    return Predictor(path)
"""


def measured(factor: float, duration: float, folder: Path) -> Ratio:
    targets = []
    for each in (1.0, factor):
        backend = folder / f"times_{each * 100:.0f}.py"
        backend.write_text(BACKEND.format(factor=each))
        targets.append(Target(device=("local",), model="ocr_rec", build=f"python:{backend}"))
    record = bench(targets, Settings(out=folder / "run"), effort=Effort(duration=duration))
    ratio = entries(record.results)[1].ratios["latency"]
    assert ratio, record.results[-1].findings
    return ratio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--duration", type=float, default=Effort().duration)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HARNESS_HOME"] = scratch
        for name, factor in (("a build against itself", 1.0), ("a planted 5% slowdown", 1.05)):
            ratios = [measured(factor, asked.duration, Path(scratch)) for _ in range(asked.runs)]
            shown = [ratio.shows for ratio in ratios]
            print(
                f"{name}: slower in {shown.count('more')}, faster in {shown.count('less')} of "
                f"{asked.runs} runs; median ratio {median(r.value for r in ratios):.3f}, "
                f"median rounds {median(r.pairs for r in ratios):g}",
                flush=True,
            )


if __name__ == "__main__":
    main()
