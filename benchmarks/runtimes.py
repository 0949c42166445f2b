"""Real models through the default stress suite on each runtime, and the heavy converters.

Run: python -m benchmarks.runtimes [CHECK]...

`onnx2tf` installs TensorFlow and `executorch` PyTorch, some gigabytes each, so no test runs them.
Every check should pass against an independent golden, but for the defects of OpenVINO and
Paddle-Lite, which `benchmarks.findings` shows without the harness.
"""

import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import onnxruntime

from harness.adapters.registry import resolve
from tests import mediapipe
from tests.ppocr_catalog import write_catalog

EXPORTER = "executorch@1.4.1"  # a release that still brings PyTorch with it

EXPORT = """
import numpy, torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge_transform_and_lower
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(
    nn.Conv2d(3, 8, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(32, 10)
).eval()
x = torch.randn(1, 3, 32, 32)
program = torch.export.export(model, (x,))
lowered = to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()])
open("small.pte", "wb").write(lowered.to_executorch().buffer)
numpy.save("x.npy", x.numpy())
numpy.save("y.npy", model(x).detach().numpy())
"""


def ppocr(build: str, folder: Path, kind: str = "rec") -> list[object]:
    write_catalog(folder / "catalog.yaml")
    return ["--model", f"ppocr_v4_{kind}", "--export", "onnx", "--build", build]


def onnxruntime_library(folder: Path) -> list[object]:
    library = next(Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so*"))
    return ppocr(f"library:{library}", folder)


def face_detector(folder: Path) -> list[object]:
    return ["--model", mediapipe.face_detector()]


def exported_pte(folder: Path) -> list[object]:
    python = resolve(EXPORTER).package.python
    subprocess.run([python, "-I", "-c", EXPORT], cwd=folder, check=True, capture_output=True)
    entry = {"source": "small.pte", "samples": [{"input": "x.npy", "goldens": ["y.npy"]}]}
    (folder / "catalog.yaml").write_text(json.dumps({"models": {"small": entry}}))
    return ["--model", "small"]


CHECKS = {
    **{
        f"{build}-{kind}": partial(ppocr, build, kind=kind)
        for build in ("intree", "onnxruntime", "ncnn", "mnn", "openvino")
        for kind in ("rec", "det")
    },
    "library": onnxruntime_library,
    "paddlelite": lambda folder: ["--model", "ocr_rec", "--build", "paddlelite@2.14rc0"],
    "litert": face_detector,
    "onnx2tf": lambda folder: ["--model", "ocr_rec", "--build", "litert"],
    "executorch": exported_pte,
}


def check(name: str) -> bool:
    folder = Path(tempfile.mkdtemp(prefix=f"harness-{name}-"))
    flags = [*map(str, CHECKS[name](folder)), "--device", "local", "--out", "run", "--json"]
    argv = [sys.executable, "-m", "harness", "stress", *flags]
    done = subprocess.run(argv, cwd=folder, capture_output=True, text=True)
    if not done.stdout:
        print(f"{name:17}exit {done.returncode}: {done.stderr.strip().splitlines()[-1]}")
        return False
    cases = json.loads(done.stdout)["cases"]
    ran = [case for case in cases if case["status"] != "skip"]
    passed = [case for case in ran if case["status"] == "pass"]
    goldens = {case["golden_kind"] for case in ran}
    print(
        f"{name:17}{len(passed)} of {len(ran)} passed, {len(cases) - len(ran)} skipped; "
        f"goldens: {', '.join(sorted(map(str, goldens)))}; {folder / 'run/index.html'}"
    )
    for case in ran:
        for finding in case["findings"]:
            print(f"    {case['scenario']}: {finding['kind']}: {finding['message'][:200]}")
    sys.stdout.flush()
    return done.returncode == 0 and goldens == {"independent"}


if __name__ == "__main__":
    held = [check(name) for name in sys.argv[1:] or CHECKS]
    sys.exit(not all(held))
