"""Two findings of the default suite on OpenVINO, each shown without the harness.

Run: python -m benchmarks.openvino_findings
"""

import subprocess

from harness.adapters.registry import resolve
from tests import ppocr

START = """
import sys, threading
sys.modules["openvino_telemetry"] = None
import numpy as np, openvino
settings = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"}
def request():
    return core.compile_model(sys.argv[1], "CPU", settings).create_infer_request()
core = openvino.Core()
def picture(width):
    return np.random.default_rng(0).uniform(-1, 1, (1, 3, 48, width)).astype("float32")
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


def run(script: str) -> subprocess.CompletedProcess[str]:
    argv = [resolve("openvino").package.python, "-I", "-c", START + script, ppocr.onnx_file("rec")]
    return subprocess.run(argv, capture_output=True, text=True)


if __name__ == "__main__":
    print(run(AFTER_ANOTHER_SHAPE).stdout, end="", flush=True)
    hung = sum("Timeout" in run(FIRST_CALLS).stderr for _ in range(3))
    print(f"{hung} of 3 processes hung in their first inferences")
