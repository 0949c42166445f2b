"""The files that a worker loads, and the memory of the processes that it starts."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

DOUBLER = """
import _ctypes, os, subprocess, sys
sys.path.append({folder!r})
{top}
class Doubler:
    calls = 0
    def run(self, inputs):
        self.calls += 1
        if self.calls == 3:
            {late}
        return [2 * inputs["x"]]
def load(path, options):
    return Doubler()
"""


@pytest.fixture
def vendor(tmp_path):
    """A folder of the device's that the harness knows nothing of."""
    folder = tmp_path / os.fsdecode(b"vend\xf6r files")
    (folder / "package").mkdir(parents=True)
    for name in ("package/early.py", "late.py", "unused.py", "table.txt"):
        (folder / name).write_text("")
    return folder


def doubler(rig, vendor, top="", late="pass", **scenario):
    return rig.job(backend=DOUBLER.format(folder=str(vendor), top=top, late=late), **scenario)


def among(paths, folder):
    return {os.path.relpath(path, folder) for path in paths if path.startswith(str(folder))}


def test_modules_data_and_libraries_are_listed_however_briefly_they_are_held(rig, vendor, require):
    compiling = [require("gcc"), "-shared", "-x", "c", os.devnull, "-o", vendor / "librt.so.2"]
    subprocess.run(compiling, check=True)
    (vendor / "librt.so").symlink_to("librt.so.2")
    late = (
        "import late; open(sys.path[-1] + '/table.txt').read();"
        "_ctypes.dlclose(_ctypes.dlopen('librt.so'))"
    )
    job = doubler(rig, vendor, "import package.early", late)
    seen = rig.observe(job.but(worker=job.worker.but(env={"LD_LIBRARY_PATH": str(vendor)})))
    assert among(seen.loaded, vendor) == {"package/early.py", "late.py", "table.txt", "librt.so"}
    assert sys.executable in seen.loaded
    assert any("_multiarray_umath" in path for path in seen.loaded)
    assert not among(seen.loaded, rig.connection.workdir)
    assert seen.changed == ()


def test_a_users_file_counts_even_among_the_harnesss_own_folders(rig):
    theirs = Path(rig.connection.workdir, "cases")
    theirs.mkdir(exist_ok=True)
    (theirs / "kernels.py").write_text("")
    seen = rig.observe(doubler(rig, theirs, "import kernels"))
    assert among(seen.loaded, rig.connection.workdir) == {"cases/kernels.py"}


def test_a_module_that_crashes_as_it_is_imported_is_listed(rig, vendor):
    (vendor / "fatal.py").write_text("import os; os.abort()")
    seen = rig.observe(doubler(rig, vendor, "import fatal"))
    assert (seen.ending, among(seen.loaded, vendor)) == ("failed", {"fatal.py"})


def test_a_file_that_is_edited_during_the_case_is_told_from_the_workers_scratch(rig, vendor):
    late = (
        "open(package.early.__file__, 'w').write('edited = 1');"
        "scratch = sys.path[-1] + '/scratch'; os.system(f'echo > \"{scratch}\"');"
        "open(scratch).read(); os.remove(scratch)"
    )
    seen = rig.observe(doubler(rig, vendor, "import package.early", late))
    assert among(seen.changed, vendor) == among(seen.loaded, vendor) == {"package/early.py"}


def test_the_programs_that_a_worker_starts_are_listed_as_a_shell_finds_them(rig, vendor):
    shutil.copy(shutil.which("true"), vendor / "tool")
    job = rig.job()
    worker = job.worker.but(runs=["tool", "--fast"], env={"PATH": f"/nowhere:{vendor}"})
    assert among(rig.observe(job.but(worker=worker)).loaded, vendor) == {"tool"}


HOLD = "[sys.executable, '-c', 'import time; held = b\"x\" * (200 << 20); time.sleep({})']"


def test_the_peak_counts_a_child_that_lived_for_one_inference(rig, vendor):
    result = rig.judge(doubler(rig, vendor, late=f"subprocess.run({HOLD.format(0)})"))
    assert result.metrics.peak_rss_bytes > 200 << 20


def test_the_cap_counts_a_child(rig, vendor):
    job = doubler(rig, vendor, late=f"subprocess.run({HOLD.format(60)})", memory_cap_mb=150)
    assert [each.kind for each in rig.judge(job).findings] == ["out-of-memory"]
