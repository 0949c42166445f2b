from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.core.cache import cached
from harness.core.digest import file_digest


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "cache"))


def test_an_entry_is_made_once_however_many_ask():
    made = []
    with ThreadPoolExecutor(8) as pool:
        folders = set(pool.map(lambda _: cached("shelf", "x", 1, made.append), range(32)))
    assert [*folders] == made


def test_a_half_made_entry_is_made_again_from_nothing():
    def fail(folder):
        (folder / "half").touch()
        raise RuntimeError

    with pytest.raises(RuntimeError):
        cached("shelf", "x", 1, fail)
    folder = cached("shelf", "x", 1, lambda folder: (folder / "whole").touch())
    assert [path.name for path in folder.iterdir()] == ["whole"]


def test_a_replaced_file_has_a_new_digest(tmp_path):
    path = tmp_path / "model"
    path.write_text("one")
    before = file_digest(path)
    path.write_text("other")
    assert file_digest(path) != before
