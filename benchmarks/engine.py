"""The in-tree engine's speed on one thread, and its size.

Run: python -m benchmarks.engine speed | int8 | size
"""

import argparse
import math
import os
import statistics
import subprocess
import tempfile
import time
from contextlib import ExitStack
from itertools import product
from pathlib import Path

import numpy as np
from scipy import stats

from harness.adapters.intree.trees import WORKING_TREE, released_tree
from harness.runtime.opt import Graph, read_model, reference
from harness.runtime.opt.conversion import convert, convert_calibrated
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


def int8(folder: Path) -> None:
    """Full INT8's speed over float32's with AVX2, here and in release 0.4. They take turns."""
    trees = {"now": WORKING_TREE, "0.4": released_tree("0.4")}
    for model in ("rec", "det", "shufflenet_v2"):
        source, x = read_model(onnx_file(model)), ppocr.text_image(USUAL[model])
        graphs = (convert(source), convert_calibrated(source, [{source.inputs[0].name: x}])[0])
        with ExitStack() as stack:
            engines = []
            for tree, graph in product(trees.values(), graphs):
                program = driver.as_shipped(HOST_ABI, tree=tree)
                engines.append(stack.enter_context(driver.Driver([program], folder, "avx2")))
                engines[-1].load(graph)
                engines[-1].set_input(0, x)
            times = np.array([[float(it.ask("run")) for it in engines] for _ in range(ROUNDS)]).T
        ratios = {name: times[2 * at] / times[2 * at + 1] for at, name in enumerate(trees)}
        ratios["float32, now over 0.4"] = times[2] / times[0]
        for name, each in ratios.items():
            low, high = stats.bootstrap((each,), np.median, rng=0).confidence_interval
            print(f"{model:14} {name}: {np.median(each):.2f}x ({low:.2f} to {high:.2f})")


def size() -> None:
    program = driver.as_shipped("arm64-v8a", "-s")
    print(f"stripped ARM64, with libc and a small driver: {program.stat().st_size / 1e3:.0f} kB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["speed", "int8", "size"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.what == "size":
            size()
        else:
            {"speed": speed, "int8": int8}[arguments.what](Path(scratch))
