from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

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


def two_files(folder):
    (folder / "sub").mkdir()
    (folder / "sub" / "golden").write_text("right")
    (folder / "index").write_text("index")


@pytest.mark.parametrize("many_files", [0, 500])
@pytest.mark.parametrize(
    "damage",
    [
        lambda folder: (folder / "sub" / "golden").write_text("wrong"),
        lambda folder: (folder / "sub" / "golden").write_text("ri"),
        lambda folder: (folder / "sub" / "golden").unlink(),
        lambda folder: Path(f"{folder}.done").write_text('{"sub/gol'),
    ],
)
def test_a_damaged_entry_is_made_again(monkeypatch, damage, many_files):
    monkeypatch.setattr("harness.core.cache_entry._MANY_FILES", many_files)
    damage(cached("shelf", "x", 1, two_files))
    assert (cached("shelf", "x", 1, two_files) / "sub" / "golden").read_text() == "right"


def test_a_file_of_the_user_s_outlives_the_entry_that_it_was_put_in():
    folder = cached("shelf", "x", 1, two_files)
    (folder / "sub" / "notes").write_text("mine")
    (folder / "index").write_text("")
    again = cached("shelf", "x", 1, two_files)
    assert ((again / "index").read_text(), (folder / "sub/notes").read_text()) == ("index", "mine")
    assert cached("shelf", "x", 1, pytest.fail) == again


def test_a_replaced_file_has_a_new_digest(tmp_path):
    path = tmp_path / "model"
    path.write_text("one")
    before = file_digest(path)
    path.write_text("other")
    assert file_digest(path) != before
