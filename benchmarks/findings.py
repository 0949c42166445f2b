"""What the default suite finds in OpenVINO and Paddle-Lite, each shown without the harness.

Run: python -m benchmarks.findings

The harness only installs the runtimes here, and converts a model.
"""

import subprocess

from harness.adapters.artifacts import converted, source_for
from harness.adapters.base import Conversion
from harness.adapters.registry import resolve
from harness.config.catalog import load_catalog
from tests import ppocr

PICTURE = """
import sys, threading
import numpy as np
def picture(width):
    return np.random.default_rng(0).uniform(-1, 1, (1, 3, 48, width)).astype("float32")
"""

OPENVINO = """
sys.modules["openvino_telemetry"] = None
import openvino
settings = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"}
def request():
    return core.compile_model(sys.argv[1], "CPU", settings).create_infer_request()
core = openvino.Core()
"""

# Several threads, each with a compiled model of its own, make the process's first inference.
FIRST_CALLS = """
import faulthandler
requests, together, x = [request() for _ in range(4)], threading.Barrier(4), picture(32)
sys.setswitchinterval(1e-5)
faulthandler.dump_traceback_later(8, exit=True)
def first_call(request):
    together.wait()
    request.infer([x])
for each in requests:
    threading.Thread(target=first_call, args=[each]).start()
"""

# A fresh request's answer, against that of one which has first had a narrower picture.
AFTER_ANOTHER_SHAPE = """
right = request().infer([picture(320)])[0]
for width in (4, 8, 16, 160):
    used = request()
    used.infer([picture(width)])
    print(f"after width {width}, off by {abs(used.infer([picture(320)])[0] - right).max():.2g}")
"""

NEW_SHAPES = """
used = request()
for count, width in enumerate(range(560, 159, -4)):
    used.infer([picture(width)])
    if count % 25 == 0:
        pages = int(open("/proc/self/statm").read().split()[1])
        print(f"{pages * 4096 / 1e6:.0f} MB after {count + 1} widths")
"""

SECOND_WIDTH = """
from paddlelite import lite
def answers(*widths):
    config = lite.MobileConfig()
    config.set_model_from_file(sys.argv[1])
    predictor = lite.create_paddle_predictor(config)
    for width in widths:
        predictor.get_input(0).from_numpy(picture(width))
        predictor.run()
    return predictor.get_output(0).numpy()
right = answers(320)
print(f"after width 160, off by {abs(answers(160, 320) - right).max():.2g}", flush=True)
answers(320, 160)
"""


def run(build: str, script: str, model: object) -> subprocess.CompletedProcess[str]:
    argv = [resolve(build).package.python, "-I", "-c", PICTURE + script, model]
    return subprocess.run(argv, capture_output=True, text=True)


def show(build: str, script: str, model: object) -> None:
    done = run(build, script, model)
    ending = (
        [f"status {done.returncode}", *done.stderr.splitlines()[-1:]] if done.returncode else []
    )
    print(f"{build}:", "; ".join([*done.stdout.splitlines(), *ending]), flush=True)


def openvino(build: str) -> None:
    model = ppocr.onnx_file("rec")
    for script in (AFTER_ANOTHER_SHAPE, NEW_SHAPES):
        show(build, OPENVINO + script, model)
    hung = sum("Timeout" in run(build, OPENVINO + FIRST_CALLS, model).stderr for _ in range(8))
    print(f"{build}: {hung} of 8 processes hung in their first inferences", flush=True)


def paddlelite(build: str) -> None:
    adapter, model = resolve(build), load_catalog(None).models["ocr_rec"]
    file = converted(source_for(model, None, adapter, adapter), Conversion(abi="x86_64"), adapter)
    show(build, SECOND_WIDTH, file.path)


if __name__ == "__main__":
    openvino("openvino@2024.6.0")
    openvino("openvino@2026.5.1")
    paddlelite("paddlelite@2.14rc0")
