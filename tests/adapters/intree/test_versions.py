import json
import subprocess
import sys
import tarfile
from pathlib import Path
from unittest.mock import Mock

import onnx.parser
import pytest
import scipy

from harness.adapters.base import Conversion
from harness.adapters.intree import adapter, trees
from harness.adapters.intree.release import release
from harness.adapters.registry import resolve
from harness.core.errors import UsageError
from harness.core.model import Format, Source


@pytest.fixture
def tree(tmp_path):
    folder = tmp_path / "harness" / "runtime"
    (folder / "__pycache__").mkdir(parents=True)
    (folder / "__pycache__" / "stale.pyc").touch()
    (folder / "manifest.json").write_text(json.dumps({"version": "7.0"}))
    return folder


def test_a_release_holds_the_sources_and_is_never_overwritten(tree, tmp_path):
    archive = release(tree, tmp_path / "releases")
    with tarfile.open(archive) as tar:
        assert (archive.name, tar.getnames()) == ("7.0.tar.gz", ["manifest.json"])
    with pytest.raises(UsageError, match="Raise the version"):
        release(tree, tmp_path / "releases")


@pytest.mark.parametrize("version", sorted(trees.releases()))
def test_each_release_is_the_version_that_it_is_named(version):
    build = resolve(f"intree@{version}").build
    assert (build.spec, build.version) == (f"intree@{version}", version)


def test_an_old_converter_is_given_scipy_where_it_needs_it(tmp_path, monkeypatch):
    installed = Path(scipy.__file__).parents[1]
    for each in installed.iterdir():
        folder = tmp_path / ("scipy" if each.name.startswith("scipy") else "rest")
        folder.mkdir(exist_ok=True)
        (folder / each.name).symlink_to(each)
    python = tmp_path / "python"
    python.write_text(
        f'#!/bin/sh\nPYTHONPATH="$PYTHONPATH:{tmp_path}/rest" exec "{sys.executable}" -S "$@"'
    )
    python.chmod(0o755)
    install = Mock(return_value=Mock(site_packages=tmp_path / "scipy"))
    monkeypatch.setattr(adapter, "python_environment", install)
    monkeypatch.setattr(sys, "executable", str(python))
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17]>
        folded (float[1] x) => (float[1] y) <float[1] c = {0.5}> { e = Erf(c) y = Add(x, e) }
    """)
    onnx.save(model, tmp_path / "m.onnx")
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "cache"))
    source = Source(export="onnx", format=Format.ONNX, path=tmp_path / "m.onnx", sha256="")

    assert resolve("intree").convert(source, Conversion(abi="x86_64")).size
    install.assert_not_called()
    assert resolve("intree@0.4").convert(source, Conversion(abi="x86_64")).size
    install.assert_called_once()


def test_a_git_ref_is_that_commit_s_files(tree, tmp_path, monkeypatch, require):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.check_output([require("git"), *identity, *arguments], text=True).strip()

    monkeypatch.chdir(tmp_path)
    git("init", "-q")
    git("add", "harness/runtime/manifest.json")
    git("commit", "-qm", "first")
    (tree / "manifest.json").write_text(json.dumps({"version": "8.0"}))
    git("commit", "-qam", "second")
    old, new = resolve("intree@HEAD~1").build, resolve("intree@HEAD").build
    assert (old.version, new.version) == ("7.0", "8.0")
    assert new.spec == f"intree@{git('rev-parse', '--short=12', 'HEAD')}"
    assert old.sha256 != new.sha256
