import shutil
import zipfile

import pytest

from harness.adapters.native.writing import write_kit
from harness.core.environments import conda_prefix
from harness.core.errors import UsageError
from tests.adapters.running import kinds, passed_checked, run


@pytest.fixture(scope="module")
def dist(build_example, require):
    require("micromamba")
    return build_example("onnxruntime", f"-DONNXRUNTIME={conda_prefix(['onnxruntime-cpp'])}")


@pytest.fixture
def bare(dist, tmp_path):
    """The build without its libraries."""
    return shutil.copytree(dist, tmp_path / "bare", ignore=shutil.ignore_patterns("*.so*"))


def test_onnx_runtimes_c_api_passes_under_load(dist, tmp_path):
    scenarios = ("steady", "shared", "churn", "clones")
    *ran, clones = run(tmp_path, f"native:{dist}", model="ocr_rec", scenarios=scenarios)
    assert all(map(passed_checked, ran))
    assert clones.status == "skip"


def test_the_libraries_of_an_apk_run_on_a_phone(dist, bare, tmp_path, lab):
    (bare / "linux-x86_64").rename(bare / "android-x86_64")
    with zipfile.ZipFile(tmp_path / "app.apk", "w") as apk:
        for library in dist.glob("*/*.so*"):
            apk.write(library, f"lib/x86_64/{library.name}")
    with (bare / "build.yaml").open("a") as manifest:
        manifest.write("files: [., ../app.apk]\n")
    (result,) = run(tmp_path, f"native:{bare}", device="pixel8")
    assert passed_checked(result)


def test_a_library_that_was_left_out_is_not_found_on_the_build_machine(bare, tmp_path):
    (result,) = run(tmp_path, f"native:{bare}")
    assert kinds(result) == {"library-missing"}


def test_an_edited_kit_is_not_overwritten(tmp_path):
    write_kit(tmp_path)
    write_kit(tmp_path)
    (tmp_path / "paddlelite" / "worker.cc").write_text("mine")
    with pytest.raises(UsageError, match=r"worker\.cc differs"):
        write_kit(tmp_path)
    assert (tmp_path / "paddlelite" / "worker.cc").read_text() == "mine"
