import shutil
import subprocess
import sys
import zipfile

import pytest
from elftools.elf.elffile import ELFFile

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


def test_one_lane_loads_while_another_unloads_the_last_session(dist, tmp_path):
    assert passed_checked(*run(tmp_path, f"native:{dist}", scenarios=["churn"], duration=0.4))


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


@pytest.mark.parametrize("obstacle", ["link", "folder", "file for a folder"])
def test_nothing_is_written_through_or_over_what_stands_in_the_kits_way(tmp_path, obstacle):
    (kit := tmp_path / "kit").mkdir()
    {
        "link": lambda: (kit / "harness_worker.c").symlink_to(tmp_path / "elsewhere.c"),
        "folder": (kit / "harness_worker.c").mkdir,
        "file for a folder": (kit / "paddlelite").touch,
    }[obstacle]()
    with pytest.raises(UsageError, match="Move it"):
        write_kit(kit)
    assert len(list(tmp_path.rglob("*"))) == 2


STAND_IN_PROJECT = """\
cmake_minimum_required(VERSION 3.18)
project(stand_in C)
include(../HarnessWorker.cmake)
harness_find_runtime("${SDK}" old.h old)
harness_add_stub(stub "${library}")
harness_add_worker(SOURCES worker.c INCLUDE "${headers}" LIBRARIES stub FILES "${library}")
"""
STAND_IN_WORKER = """\
#include <old.h>
#include "harness_worker.h"
void *harness_load(harness_call *c, const char *p, const harness_options *o) { return &factor; }
void *harness_clone(harness_call *call, void *source) { return 0; }
void harness_unload(harness_call *call, void *predictor) {}
void harness_run(harness_call *call, void *predictor, const harness_tensor *inputs, int count) {
    float values[6];
    for (int i = 0; i < 6; i++) values[i] = scaled(((const float *)inputs->data)[i]);
    harness_tensor output = *inputs;
    output.data = values;
    harness_output(call, &output);
}
"""


def library_as_old_linkers_left_it(folder, compiler):
    """A stand-in for Paddle-Lite's published one: a local symbol stands among the global ones."""
    code = "float factor = 2; char old_end; float scaled(float x) { return factor * x; }"
    path = folder / "libold.so"
    command = [compiler, "-shared", "-fPIC", "-Wl,-soname,libold.so", "-xc", "-", "-o", path]
    subprocess.run(command, input=code, text=True, check=True)
    with path.open("r+b") as file:
        symbols = ELFFile(file).get_section_by_name(".dynsym")
        index = [symbol.name for symbol in symbols.iter_symbols()].index("old_end")
        file.seek(symbols["sh_offset"] + index * symbols["sh_entsize"] + 4)
        file.write(b"\0")  # its binding
    return path


def test_an_android_worker_links_with_lld_to_an_old_library_in_an_aar(tmp_path, require):
    cmake, compiler = require("cmake"), require("cc")
    library = library_as_old_linkers_left_it(tmp_path, compiler)
    with zipfile.ZipFile(tmp_path / "old.aar", "w") as aar:
        aar.write(library, "jni/x86_64/libold.so")
        aar.writestr("jni/arm64-v8a/libold.so", "for other phones")
        aar.writestr("headers/old.h", "extern float factor; float scaled(float);")
    (lld := tmp_path / "ld.lld").write_text(
        f'#!/bin/sh\nexec {sys.executable} -m ziglang ld.lld "$@"'
    )
    lld.chmod(0o755)
    with_lld = [f"-B{tmp_path}", "-fuse-ld=lld"]
    plainly = [compiler, *with_lld, "-shared", library, "-o", tmp_path / "refused"]
    assert b"local symbol 'old_end'" in subprocess.run(plainly, capture_output=True).stderr

    write_kit(tmp_path / "kit")
    (project := tmp_path / "kit" / "mine").mkdir()
    (project / "CMakeLists.txt").write_text(STAND_IN_PROJECT)
    (project / "worker.c").write_text(STAND_IN_WORKER)
    (project / "build.yaml").write_text("runtime: old")
    settings = [f"-DSDK={tmp_path / 'old.aar'}", "-DHARNESS_PLATFORM=android-x86_64"]
    settings.append(f"-DCMAKE_EXE_LINKER_FLAGS={' '.join(with_lld)}")
    for arguments in (["-S", ".", "-B", "build", *settings], ["--build", "build"]):
        subprocess.run([cmake, *arguments], cwd=project, check=True, capture_output=True)
    folder = project / "build" / "dist" / "android-x86_64"
    with (folder / "worker").open("rb") as file:
        assert {each["p_align"] for each in ELFFile(file).iter_segments("PT_LOAD")} == {16384}
    folder.rename(folder.with_name("linux-x86_64"))  # it was built against this machine's libc
    assert passed_checked(*run(tmp_path, f"native:{folder.parent}"))
