"""Chosen by PADDLE_LITE_HEADERS, a folder with the `paddle_api.h` of Paddle-Lite 2.14."""

import os
import shutil
from pathlib import Path

import pytest

from harness.adapters.registry import resolve
from harness.core.environments import conda_prefix
from tests.adapters.running import kinds, passed_checked, run

RELEASE = "paddlelite@2.14rc0"


@pytest.fixture(scope="module")
def dist(build_example, tmp_path_factory, require):
    """The worker, against a distribution made of the wheel's library, which exports the C++ API."""
    require("micromamba")
    wheel = next(resolve(RELEASE).package.python.parents[1].glob("lib/*/site-packages/paddlelite"))
    python = conda_prefix(["python=3.7"]) / "lib" / "libpython3.7m.so.1.0"
    distribution = tmp_path_factory.mktemp("paddle-lite")
    for name, target in {
        "cxx/include": Path(os.environ["PADDLE_LITE_HEADERS"]).absolute(),
        "cxx/lib/libpaddle_light_api_shared.so": wheel / "lite.so",
        "third_party/mklml/lib": wheel / "libs",
    }.items():
        (distribution / name).parent.mkdir(parents=True, exist_ok=True)
        (distribution / name).symlink_to(target)
    dist = build_example(
        "paddlelite",
        f"-DPADDLE_LITE={distribution}",
        f"-DCMAKE_EXE_LINKER_FLAGS=-Wl,--push-state,--no-as-needed,{python},--pop-state",
    )
    folder = dist / "linux-x86_64"
    (folder / "libpaddle_light_api_shared.so").rename(folder / "liblite_pybind.so")  # its soname
    shutil.copy(python, folder)
    return dist


def test_a_predictor_a_lane_passes(dist, tmp_path):
    steady, shared = run(
        tmp_path,
        f"native:{dist}",
        model="ocr_rec",
        converter=RELEASE,
        scenarios=("steady", "shared"),
        duration=3,
    )
    assert passed_checked(steady)
    assert shared.status == "skip"


def test_a_predictor_forced_to_be_shared_answers_wrongly_or_crashes(dist, tmp_path):
    forced = tmp_path / "forced.yaml"
    forced.write_text(
        f"files: [{dist}]\nconverter: {RELEASE}\ncapabilities: [thread-lanes, shared-predictor]"
    )
    (result,) = run(
        tmp_path, f"native:{forced}", model="ocr_rec", scenarios=("shared",), duration=5
    )
    assert result.status == "fail"
    assert result.outcome in ("wrong", "crashed"), kinds(result)
