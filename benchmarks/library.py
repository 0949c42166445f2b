"""ONNX Runtime's latency through `library:`, over that of a bare C loop on the same library.

Run: python -m benchmarks.library [--rounds 15]
"""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from scipy import stats

from harness.campaigns.session import Settings
from harness.campaigns.stress import stress
from harness.campaigns.target import Target
from harness.core.environments import conda_prefix
from tests.runtime.engine.test_models import USUAL, onnx_file

SECONDS = 0.5


def bare_loop(prefix: Path, folder: Path) -> Path:
    headers = next(prefix.glob("include/**/onnxruntime_c_api.h")).parent
    source, libraries = Path(__file__).with_name("library_loop.c"), prefix / "lib"
    flags = [f"-I{headers}", f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lonnxruntime"]
    subprocess.run(["gcc", "-O2", source, *flags, "-o", folder / "loop"], check=True)
    return folder / "loop"


def through_library(library: Path, model: str, folder: Path) -> float:
    target = Target(device=("local",), model=model, build=f"library:{library}")
    settings = Settings(out=folder / "run")
    [result] = stress(target, settings, scenarios=["steady"], duration=SECONDS, lanes=1).results
    assert result.status == "pass", result.findings
    return result.metrics.latency.p50


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    rounds, prefix = parser.parse_args().rounds, conda_prefix(["onnxruntime-cpp"])
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ.update(HARNESS_HOME=scratch, ORT_DISABLE_TELEMETRY="1")
        loop = bare_loop(prefix, folder)
        for model in ("ocr_rec", "shufflenet_v2"):
            command = [loop, onnx_file(model), *map(str, (SECONDS, *USUAL[model]))]
            ours, bare = np.transpose(
                [
                    (
                        through_library(prefix / "lib/libonnxruntime.so.1", model, folder),
                        float(subprocess.check_output(command)),
                    )
                    for _ in range(rounds)
                ]
            )
            low, high = stats.bootstrap((ours / bare,), np.median, rng=0).confidence_interval
            print(
                f"{model}: {np.median(ours):.2f} ms against {np.median(bare):.2f} ms, "
                f"{np.median(ours / bare):.3f}x (95% interval {low:.3f} to {high:.3f})"
            )


if __name__ == "__main__":
    main()
