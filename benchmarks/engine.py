"""The in-tree engine's speed on one thread, where its time goes, and its size.

Run: python -m benchmarks.engine speed | int8 | int8-peers | profile | size
"""

import argparse
import math
import os
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.bench_peers import MODELS, processor, with_interval
from benchmarks.peers.int8 import PEERS as INT8_PEERS
from benchmarks.peers.int8 import Run
from harness.adapters.intree.trees import WORKING_TREE, released_tree
from harness.analysis.statistics.speed import paired_ratio
from harness.models import drawing
from harness.runtime.opt import Graph, read_model, reference
from harness.runtime.opt.conversion import convert, convert_calibrated
from harness.runtime.opt.graph import Node
from tests import ppocr
from tests.runtime.engine import driver
from tests.runtime.engine.conftest import HOST_ABI, HOST_SETS
from tests.runtime.engine.test_models import USUAL, converted, onnx_file

ROUNDS = 60
CALIBRATION_SEEDS = range(100, 108)
LARGEST_ERROR = 0.5  # an answer of all zeros has about 1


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


def picture(model: str, seed: int) -> np.ndarray:
    rng, size = np.random.default_rng(seed), USUAL[model][2:]
    image = drawing.line(rng, *size)[0] if model == "rec" else drawing.page(rng, *size)
    return (np.asarray(image, np.float32) / 127.5 - 1).transpose(2, 0, 1)[None].copy()


def calibration_samples(model: str) -> list[np.ndarray]:
    return [picture(model, seed) for seed in CALIBRATION_SEEDS]


@cache
def both_precisions(model: str) -> tuple[Graph, Graph]:
    source = read_model(onnx_file(model))
    samples = [{"x": x} for x in calibration_samples(model)]
    return convert(source), convert_calibrated(source, samples)[0]


@contextmanager
def loaded(graph, model, folder, isa="best", *, tree=WORKING_TREE, threads=1, profile=False):
    """An engine that is ready to run."""
    with driver.Driver([driver.as_shipped(HOST_ABI, tree=tree)], folder, isa) as engine:
        engine.ask("profile", int(profile))
        engine.load(graph, threads)
        engine.set_input(0, picture(model, 0))
        yield engine


def error_of(run: Run, inputs: list[np.ndarray], wanted: np.ndarray) -> float:
    """The root mean square error of the answers, as a share of the spread of those wanted."""
    answers = np.array([run(x).copy() for x in inputs])
    return float(np.sqrt(np.square(answers - wanted).mean()) / wanted.std())


def milliseconds(engine: driver.Driver) -> float:
    return float(engine.ask("run"))


def timer(run: Run, x: np.ndarray) -> Callable[[], float]:
    def timed() -> float:
        start = time.process_time()  # a peer may do its one thread's work on another
        run(x)
        return (time.process_time() - start) * 1e3

    return timed


def in_turns(timers: list[Callable[[], float]]) -> np.ndarray:
    """A row of times for each. A turn is two runs: the first brings the weights back to cache."""
    return np.array([[min(each(), each()) for each in timers] for _ in range(ROUNDS)]).T


def medians(times: np.ndarray) -> str:
    return " / ".join(f"{each:.2f}" for each in np.median(times, axis=1))


def onnxruntime_timer(model: str, x: reference.Array) -> Callable[[], float]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(onnx_file(model), options)
    return timer(lambda x: session.run(None, {"x": x})[0], x)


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
        for model in MODELS:
            graph, x = converted(onnx_file(model)), ppocr.text_image(USUAL[model])
            engine.load(graph)
            engine.set_input(0, x)
            peer, times, ratios, rates = onnxruntime_timer(model, x), [], [], []
            for _ in range(ROUNDS):
                times.append(milliseconds(engine))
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
    """Full INT8's speed over float32's, here and in release 0.4. They take turns."""
    trees = {"now": WORKING_TREE, "0.4": released_tree("0.4")}
    dot_products = [isa for isa in HOST_SETS if isa.endswith(("vnni", "dot"))][:1]
    if not dot_products:
        print("This processor has no VNNI or other dot product of bytes, so that is not measured.")
    print("| model | isa | ms in float32 / INT8 | INT8's speed over float32's | the same in 0.4 |")
    print("|---|---|---|---|---|")
    for model, isa in product(MODELS, [*{"avx2", "neon"} & {*HOST_SETS}, *dot_products]):
        with ExitStack() as stack:
            engines = [
                stack.enter_context(loaded(graph, model, folder, isa, tree=tree))
                for tree, graph in product(trees.values(), both_precisions(model))
            ]
            times = in_turns([partial(milliseconds, each) for each in engines])
        gains = [with_interval(paired_ratio(times[at] / times[at + 1])) for at in (0, 2)]
        print(f"| {model} | {isa} | {medians(times[:2])} | {' | '.join(gains)} |")


def int8_peers(folder: Path) -> None:
    """Full INT8 beside the peers', with the best instructions. All have the same samples."""
    print("| model | peer | error, ours / its | ms, ours / its | our time over its |")
    print("|---|---|---|---|---|")
    for model in MODELS:
        floats, integers = both_precisions(model)
        inputs = [picture(model, seed) for seed in range(8)]
        with loaded(floats, model, folder) as engine:
            wanted = np.array([engine.run(x)[0] for x in inputs])
        with loaded(integers, model, folder) as engine:
            own_error = error_of(lambda x: engine.run(x)[0], inputs, wanted)
            for name, quantised in INT8_PEERS.items():
                run = quantised(onnx_file(model), calibration_samples(model), folder)
                error, figures = error_of(run, inputs, wanted), "broken, so not timed |"
                if max(own_error, error) < LARGEST_ERROR:
                    times = in_turns([partial(milliseconds, engine), timer(run, inputs[-1])])
                    ratio = paired_ratio(times[0] / times[1])
                    figures = f"{medians(times)} | {with_interval(ratio)}"
                print(f"| {model} | {name} | {own_error:.3f} / {error:.3f} | {figures} |")


def kind_of(graph: Graph, node: Node) -> str:
    if node.op not in ("Conv", "ConvInt8"):
        return node.op
    _, inputs, *window = graph.constants[node.inputs[1]].shape
    return "depthwise" if inputs == 1 else "1x1" if window == [1, 1] else "wider windows"


def layer_times(graph: Graph, model: str, folder: Path, threads: int) -> Counter[str]:
    """Milliseconds for each kind of layer. A layer counts with its quickest run."""
    with loaded(graph, model, folder, threads=threads, profile=True) as engine:
        totals = [np.zeros(len(graph.nodes))]
        for _ in range(ROUNDS):
            engine.ask("run")
            totals.append([int(engine.ask("timing", i).split()[2]) for i in range(len(totals[0]))])
    kinds = Counter()
    for node, nanoseconds in zip(graph.nodes, np.diff(totals, axis=0).min(0), strict=True):
        kinds[kind_of(graph, node)] += nanoseconds / 1e6
    return kinds


def profile(folder: Path) -> None:
    print("| model | layers | ms in float32 | on two threads | in INT8 | on two threads |")
    print("|---|---|---|---|---|---|")
    for model in MODELS:
        settings = product(both_precisions(model), (1, 2))
        columns = [layer_times(graph, model, folder, threads) for graph, threads in settings]
        largest = [kind for kind, _ in columns[0].most_common(4)]
        rows = {kind: [column.pop(kind) for column in columns] for kind in largest}
        rows["the rest"] = [column.total() for column in columns]
        rows["all"] = np.sum([*rows.values()], axis=0)
        for kind, row in rows.items():
            print(f"| {model} | {kind} |", " | ".join(f"{ms:.2f}" for ms in row), "|")


def size(_: Path) -> None:
    program = driver.as_shipped("arm64-v8a", "-s")
    print(f"stripped ARM64, with libc and a small driver: {program.stat().st_size / 1e3:.0f} kB")


if __name__ == "__main__":
    parts = {
        part.__name__.replace("_", "-"): part for part in (speed, int8, int8_peers, profile, size)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=parts, nargs="+")
    asked = parser.parse_args().what
    print(processor())
    for name in asked:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
