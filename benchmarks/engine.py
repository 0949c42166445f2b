"""The in-tree engine's speed on one thread, and its size.

Run: python -m benchmarks.engine speed | size
"""

import argparse
import math
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from harness.runtime.opt import Graph, reference
from tests import ppocr
from tests.runtime.engine import driver
from tests.runtime.engine.conftest import HOST_ABI
from tests.runtime.engine.test_models import USUAL, converted, onnx_file

ROUNDS = 60


def operations(graph: Graph, x: reference.Array) -> int:
    """Multiplications and additions of the convolutions and products, as if done directly."""
    shapes = {graph.inputs[0].name: x.shape, **{k: v.shape for k, v in graph.constants.items()}}
    total = 0
    for node, y in reference.trace(graph, {graph.inputs[0].name: x}):
        shapes[node.output] = y.shape
        if node.op in ("Conv", "ConvTranspose"):
            positions = y.shape if node.op == "Conv" else shapes[node.inputs[0]]
            total += 2 * math.prod(positions) * math.prod(shapes[node.inputs[1]][1:])
        elif node.op == "MatMul":
            total += 2 * y.size * shapes[node.inputs[0]][-1]
    return total


def onnxruntime_timer(model: str, x: reference.Array):
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(onnx_file(model), options)

    def milliseconds() -> float:
        start = time.thread_time()
        session.run(None, {session.get_inputs()[0].name: x})
        return (time.thread_time() - start) * 1e3

    return milliseconds


def speed(folder: Path) -> None:
    """The engine, onnxruntime and a burst of multiply-adds take turns, timed by CPU time.

    That holds up on a busy machine, where the wall times of `benchmarks.bench_peers` do not.
    """
    source, program = Path(__file__).with_name("engine_peak.c"), folder / "peak"
    subprocess.run(["gcc", "-O3", "-march=native", source, "-o", program], check=True)
    with (
        driver.Driver([driver.as_shipped(HOST_ABI)], folder) as engine,
        subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as burst,
    ):
        for model in ("rec", "det", "shufflenet_v2"):
            graph, x = converted(onnx_file(model)), ppocr.text_image(USUAL[model])
            engine.load(graph)
            engine.set_input(0, x)
            peer, times, ratios, rates = onnxruntime_timer(model, x), [], [], []
            for _ in range(ROUNDS):
                times.append(float(engine.ask("run")))
                ratios.append(times[-1] / peer())
                burst.stdin.write(b"\n")
                burst.stdin.flush()
                rates.append(float(burst.stdout.readline()))
            rate = operations(graph, x) / min(times) / 1e6
            print(
                f"{model:14} {engine.ask('isa')} {min(times):6.1f} ms {rate:5.0f} GFLOP/s, "
                f"{rate / max(rates):.0%} of the core's {max(rates):.0f}; "
                f"{statistics.median(ratios):.2f}x onnxruntime's time"
            )


def size() -> None:
    program = driver.as_shipped("arm64-v8a", "-s")
    print(f"stripped ARM64, with libc and a small driver: {program.stat().st_size / 1e3:.0f} kB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["speed", "size"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.what == "speed":
            speed(Path(scratch))
        else:
            size()
