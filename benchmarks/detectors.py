"""How many planted defects the default suite catches and names, and how often it cries wolf.

Run: python -m benchmarks.detectors [--jobs N] [--sound-runs N] [NAME...]
"""

import argparse
import contextlib
import itertools
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import onnx
from onnx import TensorProto, helper, numpy_helper

from benchmarks.planted.defects import DEFECTS
from benchmarks.planted.sound import SOUND, WEIGHTS, WIDTH

ROOT = Path(__file__).parent.parent
REAL_BUILDS = ("intree", "onnxruntime")


def write_model(path):
    x, y = (helper.make_tensor_value_info(n, TensorProto.FLOAT, [1, "rows", WIDTH]) for n in "xy")
    nodes = [
        helper.make_node("MatMul", ["x", "w"], ["h"]),
        helper.make_node("Sigmoid", ["h"], ["y"]),
    ]
    graph = helper.make_graph(nodes, "planted", [x], [y], [numpy_helper.from_array(WEIGHTS, "w")])
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path
    )


def target(runtime, folder):
    if runtime in REAL_BUILDS:
        return ["--build", runtime, "--model", "ocr_rec"]
    write_model(folder / "model.onnx")
    (folder / "backend.py").write_text(
        f"from {runtime.__module__} import {runtime.__name__} as load\n"
        "THREAD_SAFE = load.thread_safe\n"
    )
    model = ["--model", "model.onnx", "--input-shape", f"x=1,24,{WIDTH}"]
    return ["--build", "python:backend.py", *model]


def stress(runtime, seed, options):
    """The scenarios that showed each kind of finding, in one run of the default suite."""
    name = getattr(runtime, "__name__", runtime)
    folder = options.out / f"{name}-{seed}"
    folder.mkdir(parents=True)
    command = [sys.executable, "-m", "harness", "stress", "--device", "local", "--json"]
    command += ["--duration", options.duration, "--seed", str(seed), "--out", "run"]
    done = subprocess.run(
        command + target(runtime, folder),
        cwd=folder,
        env={**os.environ, "HARNESS_HOME": str(folder), "PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    if done.returncode not in (0, 1) or not done.stdout:
        sys.exit(f"{name} gave no verdict:\n{done.stderr}")
    found = {}
    for case in json.loads(done.stdout)["cases"]:
        for finding in case["findings"]:
            found.setdefault(finding["kind"], []).append(case["scenario"])
    said = "; ".join(f"{kind} in {', '.join(where)}" for kind, where in found.items())
    print(f"{name:26} {DEFECTS.get(runtime, 'sound'):16} {said or '-'}", flush=True)
    return found


@contextlib.contextmanager
def hogs():
    """One process a core, busy for some seconds and idle for some, so that the load moves."""
    program = (
        "import random, time\n"
        "while True:\n"
        "    until = time.monotonic() + random.uniform(2, 12)\n"
        "    while time.monotonic() < until: pass\n"
        "    time.sleep(random.uniform(0, 4))"
    )
    with contextlib.ExitStack() as stack:
        for _ in os.sched_getaffinity(0):
            stack.callback(
                stack.enter_context(subprocess.Popen([sys.executable, "-c", program])).kill
            )
        yield


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only these runtimes")
    parser.add_argument("--jobs", type=int, default=1, help="runs at once")
    parser.add_argument("--sound-runs", type=int, default=50)
    parser.add_argument("--duration", default="30s")
    parser.add_argument("--out", type=Path, help="keep the runs in this new folder")
    options = parser.parse_args()

    def chosen(runtimes):
        names = options.names
        return [each for each in runtimes if not names or getattr(each, "__name__", each) in names]

    defects = chosen(DEFECTS)
    sound = list(
        itertools.islice(itertools.cycle(chosen([*SOUND, *REAL_BUILDS])), options.sound_runs)
    )
    half = len(sound) // 2
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:
        options.out = (options.out or Path(scratch)).absolute()

        def run_all(runtimes, first_seed):
            return list(
                pool.map(stress, runtimes, itertools.count(first_seed), itertools.repeat(options))
            )

        found = dict(zip(defects, run_all(defects, 0), strict=True))
        alarms = run_all(sound[:half], 0)
        with hogs():
            alarms += run_all(sound[half:], half)

    missed = [each.__name__ for each in defects if DEFECTS[each] not in found[each]]
    exact = sum(found[each].keys() == {DEFECTS[each]} for each in defects)
    false_alarms = sum(map(bool, alarms))
    print(f"\ncaught and named: {len(defects) - len(missed)} of {len(defects)}; missed: {missed}")
    print(f"with no other kind of finding: {exact}")
    print(f"false alarms: {false_alarms} in {len(sound)} runs, {len(sound) - half} beside CPU hogs")
    return int(len(missed) > 0.05 * len(defects) or false_alarms > 0)


if __name__ == "__main__":
    sys.exit(main())
