"""Load and first inference on OpenCL, in a fresh process, without and with a compiled cache.

The driver's own cache is off. Run: python -m benchmarks.opencl [--driver rusticl] [--rounds 5]
"""

import argparse
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np

from harness.core.toolchain import Libc
from harness.runtime.opt.placement import place
from harness.runtime.opt.places import BUFFER, IMAGE
from harness.runtime.opt.versions import VERSION
from tests import ppocr
from tests.opencl_drivers import DRIVERS, driver_env
from tests.runtime import nb_bytes
from tests.runtime.engine.conftest import HOST_ABI
from tests.runtime.engine.driver import Driver, as_shipped
from tests.runtime.engine.test_models import USUAL, converted, golden, onnx_file


def start(driver: str, model: str, where: str, cache: Path | None, state: str) -> float:
    """Seconds to the first answer, the driver's own start-up included."""
    data = nb_bytes.write(place(converted(onnx_file(model)), [where]), VERSION)
    x = ppocr.text_image(USUAL[model])
    with tempfile.TemporaryDirectory() as folder:
        env = driver_env(driver) | {
            "POCL_KERNEL_CACHE": "0",
            "POCL_CACHE_DIR": folder,
            "MESA_SHADER_CACHE_DISABLE": "true",
        }
        with Driver([as_shipped(HOST_ABI, libc=Libc.GLIBC)], Path(folder), env=env) as engine:
            engine.ask("cache", cache or "-")
            began = time.perf_counter()
            engine.load(data)
            [y] = engine.run(x)
            seconds = time.perf_counter() - began
            assert (engine.ask("place"), engine.ask("cache-state")) == (where, state)
    np.testing.assert_allclose(y, golden(model, USUAL[model]), rtol=0, atol=1e-3)
    return seconds


def compare(driver: str, model: str, where: str, rounds: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        cache = Path(folder) / "model.hcc"
        building = start(driver, model, where, cache, "built")
        turns = [
            (start(driver, model, where, None, "none"), start(driver, model, where, cache, "used"))
            for _ in range(rounds)
        ]
    cold, warm = map(median, zip(*turns, strict=True))
    return f"cold {cold:.2f} s, warm {warm:.2f} s: {cold / warm:.1f}x (building: {building:.2f} s)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--driver", choices=DRIVERS, default="pocl")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    for model in ("ocr_rec", "shufflenet_v2"):
        for where in (IMAGE, BUFFER):
            print(f"{model} on {where}: {compare(options.driver, model, where, options.rounds)}")


if __name__ == "__main__":
    main()
