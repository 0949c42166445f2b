import json

import pytest

from harness.adapters.registry import resolve
from harness.core.errors import UsageError
from harness.formats import inspect_file
from harness.formats.intree_cache import cache_identity
from tests.formats.fuzzing_caches import CACHE, IDENTITY, fuzz
from tests.runtime.engine.cache_files import flipped


@pytest.fixture
def saved(tmp_path):
    def save(data):
        (tmp_path / "a.hcc").unlink(missing_ok=True)
        (tmp_path / "a.hcc").write_bytes(data)
        return tmp_path / "a.hcc"

    return save


def test_a_cut_cache_still_says_what_it_was_for_and_what_it_holds(cli, saved):
    done = cli("inspect", saved(CACHE[:-100]), "--json")
    found = json.loads(done.stdout)
    assert (done.returncode, found["format"], found["missing_bytes"]) == (1, "intree-cache", 100)
    assert "entry 'opencl/a'" in found["problem"]
    entries = "cpu: 2, of 840 bytes\nopencl: 1, of 297 bytes"
    assert found["details"] == {**IDENTITY.model_dump(), "entries": entries}


def test_every_cut_and_every_changed_byte_is_seen(saved):
    assert inspect_file(saved(CACHE)).state == "whole"
    for at in range(1, len(CACHE), 3):
        assert inspect_file(saved(CACHE[:at])).state == "truncated"
        assert inspect_file(saved(flipped(CACHE, at))).state in ("corrupt", "not-a-model")


def test_the_identity_needs_only_the_start_of_the_file(saved):
    assert cache_identity(saved(CACHE[:400])) == IDENTITY
    for data, words in [(CACHE[:70], "cut short in its identity"), (b"<html>", "is not a cache")]:
        with pytest.raises(UsageError, match=words):
            cache_identity(saved(data))


def test_another_version_of_the_runtime_cannot_take_a_cache(saved):
    path = saved(CACHE)
    [lack] = resolve("intree@0.3").lacks(path, inspect_file(path))
    assert lack.startswith("version 0.4")


def test_no_mutated_cache_upsets_the_reader(tmp_path):
    assert set(fuzz(tmp_path, seed=0, files=1000)) >= {"whole", "truncated", "corrupt", "too-new"}
