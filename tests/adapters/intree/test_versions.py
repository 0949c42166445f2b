import json
import subprocess
import tarfile

import pytest

from harness.adapters.intree import trees
from harness.adapters.intree.release import release
from harness.adapters.registry import resolve
from harness.core.errors import UsageError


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
