"""How much small damage to outputs the agent catches, and whether honest runtimes still pass.

Run: python -m benchmarks.damage [--honest] [--device NAME]...

Damage counts if it moves an element by 1% or more of its quantity's scale. The quantities are
those that each model really has, and the comparison is not told of them.
"""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

import harness
from benchmarks.agent import job_of
from harness.agent.execute import execute
from harness.agent.shells import native_worker
from harness.agent.tensors import goldens_of
from harness.config.catalog import load_catalog
from harness.core.device import Device
from harness.core.scenario import ONCE
from harness.core.tolerance import Tolerance
from harness.devices.connect import connect
from harness.models.sources import source
from harness.models.workload import workload
from tests.ppocr_catalog import write_catalog
from tests.tiny_models import onnx_file

LEAST = 0.01
SIZES = (0.011, 0.02, 0.05)
CHOICES = 4  # channels, or pairs of them, for each kind of damage
CLASSES = 12

HEAD = f"""
(float[1, 3, 160, 160] x) => (float[1, {4 + CLASSES}, 400] y) <int64[3] rows = {{1, -1, 400}}> {{
    coarse = Conv <strides = [4, 4]> (x, first)
    features = Relu(coarse)
    logits = Conv <strides = [2, 2]> (features, second, bias)
    flat = Reshape(logits, rows)
    shares = Sigmoid(flat)
    y = Mul(shares, sizes)
}}
"""

# The axis of each model's channels, and whether each of those is a quantity of its own.
MODELS = {
    "ppocr_v4_rec": (2, False),
    "ppocr_v4_det": (1, False),
    "shufflenet_v2": (1, False),
    "head": (1, True),
}


def head_file(folder):
    """A detector's head: boxes up to 640, and scores whose classes range from likely to rare."""
    model, rng = onnx.load(path := onnx_file(folder, HEAD, "head.onnx")), np.random.default_rng(0)
    weights = {
        "first": rng.normal(0, 0.2, (16, 3, 4, 4)),
        "second": rng.normal(0, 0.1, (4 + CLASSES, 16, 2, 2)),
        "bias": [0] * 4 + [*np.linspace(-2, -7, CLASSES)],
        "sizes": [[640]] * 4 + [[1]] * CLASSES,
    }
    model.graph.initializer.extend(
        numpy_helper.from_array(np.float32(value), name) for name, value in weights.items()
    )
    onnx.save(model, path)
    return path


def damages(goldens, scales, rng):
    """Each kind's name with damaged outputs. Channels are the second axis, after the samples."""
    peaks = np.abs(goldens).max(axis=(0, *range(2, goldens.ndim)))
    lively = np.flatnonzero(peaks >= scales.reshape(-1) / 10)  # where damage can reach 1%
    for channel in rng.permutation(lively)[:CHOICES]:
        for size in SIZES:
            damaged = goldens.copy()
            damaged[:, channel] *= 1 + size * scales.reshape(-1)[channel] / peaks[channel]
            yield "one channel scaled", damaged
        if channel:
            damaged = goldens.copy()
            damaged[:, [channel - 1, channel]] = goldens[:, [channel, channel - 1]]
            yield "two channels swapped", damaged
    axis = next((axis for axis in range(2, goldens.ndim) if goldens.shape[axis] > 1), 1)
    for size in SIZES:
        for edge in (0, -1):
            for where in (np.ones_like(scales), scales < scales.max()):  # all, or the small ones
                border = np.zeros_like(goldens)
                border.swapaxes(0, axis)[edge] = 1
                yield "a border row wrong", goldens + border * where * size * scales
        yield "small values flushed", np.where(np.abs(goldens) < size * scales, 0, goldens)
        yield "small values flushed", np.where(np.abs(goldens) < size, 0, goldens)


def caught(connection, goldens, outputs, tolerance, folder):
    """By the agent itself, from a worker that answers with its input."""
    echo = native_worker("idle", connection.facts.abi, [Path(__file__).with_name("idle_worker.c")])
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        pairs = zip(np.float32(outputs), goldens, strict=True)
        job = job_of(echo, Path(__file__), pairs, Path(scratch, "samples"))
        job = job.with_workload(job.model.workload.but(tolerance=tolerance, transient=True))
        seen = execute(connection, job.but(case=job.case.but(scenario=ONCE)), Path(scratch, "case"))
    assert not seen.failures
    return bool(seen.mismatches)


def damaged(catalog, folder):
    models = load_catalog(catalog).models
    models["head"] = models["shufflenet_v2"].but(
        name="head", exports={"onnx": head_file(folder)}, shapes={}, task=None
    )
    total = Counter()
    with connect(Device(name="local", transport="local", workdir=str(folder))) as connection:
        for name, (axis, own_scales) in MODELS.items():
            samples = workload(models[name], source(models[name], "onnx"))
            goldens = np.array([outputs[0] for outputs in goldens_of(samples)])
            goldens = np.moveaxis(goldens, axis + 1, 1)
            others = (0, *range(2, goldens.ndim))
            scales = np.abs(goldens).max(axis=others, keepdims=True)
            scales = scales if own_scales else np.full_like(scales, scales.max())
            counts = Counter()
            for kind, outputs in damages(goldens, scales, np.random.default_rng(0)):
                if (np.abs(outputs - goldens) / scales).max() < LEAST:
                    continue
                pair = [np.moveaxis(each, 1, axis + 1) for each in (goldens, outputs)]
                counts["tried"] += 1
                counts["whole"] += caught(connection, *pair, Tolerance(relative=1e-3), folder)
                if caught(connection, *pair, Tolerance(), folder):
                    counts["caught"] += 1
                else:
                    print(f"{name}: missed {kind}")
            total += counts
            report(name, counts)
    report("all", total)
    return total["caught"] >= 0.95 * total["tried"]


def report(name, counts):
    print(
        f"{name:14} {counts['caught']} of {counts['tried']} caught "
        f"({counts['whole']} at the scale of the whole tensor)",
        flush=True,
    )


def honest(catalog, folder, devices):
    """Every sample once: on this machine with three runtimes, and elsewhere with `intree`."""
    (suite := folder / "once.yaml").write_text(
        "scenarios: [{name: once, duration: 1ms, every_sample: true, checks: []}]"
    )
    builds = [("local", each) for each in ("intree", "onnxruntime", "paddlelite@2.14rc0")]
    alarms = 0
    for device, build in [(each, "intree") for each in devices] or builds:
        for name in MODELS:
            if name == "head" and build.startswith("paddlelite"):
                continue  # it reads no ONNX
            model = head_file(folder) if name == "head" else name
            options = {"build": build, "suite": suite, "catalog": catalog, "out": folder / "run"}
            (case,) = harness.stress(device, model, **options).summary["cases"]
            alarms += case["status"] != "pass"
            print(f"{device} {build} {name}: {case['status']}, {case['checked']} checked")
    return not alarms


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--honest", action="store_true", help="look for false alarms instead")
    parser.add_argument("--device", action="append", default=[], help="with --honest")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        catalog = write_catalog(Path(scratch, "catalog.yaml"))
        if options.honest:
            return not honest(catalog, Path(scratch), options.device)
        return not damaged(catalog, Path(scratch))


if __name__ == "__main__":
    sys.exit(main())
