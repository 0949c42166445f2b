"""Writing a file aside, also where the system allows less than this one does."""

import subprocess
from pathlib import Path
from signal import SIGKILL

import pytest

from harness.adapters.intree.trees import WORKING_TREE


@pytest.fixture(scope="module")
def program(require, tmp_path_factory):
    built, engine = tmp_path_factory.mktemp("aside") / "driver", WORKING_TREE / "engine/base"
    sources = [Path(__file__).with_name("aside_driver.c"), engine / "aside.c"]
    flags = ["-D_GNU_SOURCE", f"-I{engine}", "-Wl,--wrap=open,--wrap=linkat"]
    subprocess.run([require("gcc"), *sources, *flags, "-o", built], check=True)
    return built


@pytest.mark.parametrize(("lacking", "left"), [("nothing", 0), ("links", 0), ("nameless-files", 1)])
def test_a_kill_keeps_the_old_file_and_the_next_writer_tidies_up(program, tmp_path, lacking, left):
    path = tmp_path / "a.hcc"
    path.write_text("old")
    for _ in range(2):
        assert subprocess.run([program, path, lacking, "die"]).returncode == -SIGKILL
        assert (path.read_text(), len(list(tmp_path.iterdir()))) == ("old", 1 + left)
    subprocess.run([program, path, lacking, "finish"], check=True)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("new", [path])
