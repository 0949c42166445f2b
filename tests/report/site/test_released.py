"""The site and `harness report` over what release 0.1.0 stored."""

import json

import pytest

import harness
from harness.campaigns.rewrite import rewrite
from harness.store.results import Store
from tests.released.conftest import released  # noqa: F401
from tests.report.site import month
from tests.report.site.test_server import crawl


@pytest.fixture
def folders(released):  # noqa: F811
    return {folder.name: folder for folder in (released / "runs").iterdir()}


def test_the_site_has_no_dead_link(folders):
    store = Store()
    for folder in folders.values():
        store.move(store.record(str(folder)).run.id, folder)
    pages, dead = crawl(month.application(store).test_client())
    assert dead == []
    signoff = f"/runs/{store.runs(kind='signoff')[0].run.id}/"
    assert "Go" in pages[signoff].text.split() and "Gates" in pages[f"{signoff}index.html"].text


def test_the_api_gives_each_summary_as_it_is(folders):
    for folder in folders.values():
        assert harness.results(folder).summary == json.loads((folder / "summary.json").read_text())


@pytest.mark.parametrize("name", ["signoff", "investigate"])
def test_a_page_that_the_record_cannot_give_is_kept(folders, tmp_path, name):
    page = (folders[name] / "index.html").read_bytes()
    copy = rewrite(str(folders[name]), tmp_path / "copy")
    assert rewrite(str(folders[name])).read_bytes() == copy.read_bytes() == page
    assert rewrite(str(copy.parent)).read_bytes() == page
