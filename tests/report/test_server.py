import http.client
import threading

import pytest

from harness.cli.roster import tables
from harness.report.server import Site
from harness.report.write import write_report
from harness.store.results import Store
from tests import records


@pytest.fixture
def record(tmp_path):
    made = records.stored(Store(), tmp_path / "run", records.result(), command="harness <b>")
    write_report(made)
    (made.run.folder / "cases").mkdir(exist_ok=True)
    (made.run.folder / "cases" / "log.html").write_text("<script>")
    (made.run.folder / "notes.txt").write_text("the user's own")
    (tmp_path / "outside.txt").write_text("the user's own")
    return made


@pytest.fixture
def ask(record, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Site("127.0.0.1", 0, Store(), lambda: tables(None)) as site:
        threading.Thread(target=site.serve_forever, args=[0.01]).start()

        def ask(path, method="GET", **headers):
            connection = http.client.HTTPConnection(*site.server_address)
            connection.request(method, path, headers=headers)
            response = connection.getresponse()
            return response.status, response.getheader("Content-Type"), response.read().decode()

        yield ask
        site.shutdown()


def test_the_front_page_shows_devices_and_leads_to_reports(ask, record):
    _, _, page = ask("/")
    assert "<td>local</td><td>free</td>" in page
    assert "harness &lt;b&gt;" in page
    assert f'href="runs/{record.run.id}/"' in page
    assert ask(f"/runs/{record.run.id}/")[2] == (record.run.folder / "index.html").read_text()


def test_a_log_is_served_as_text_whatever_its_name(ask, record):
    status, media, _ = ask(f"/runs/{record.run.id}/cases/log.html")
    assert (status, media) == (200, "text/plain; charset=utf-8")


@pytest.mark.parametrize("name", ["notes.txt", "../outside.txt", "cases/%2e%2e/notes.txt", "cases"])
def test_only_what_a_run_wrote_is_served(ask, record, name):
    assert ask(f"/runs/{record.run.id}/{name}")[0] == 404


def test_nothing_can_be_changed(ask):
    assert {ask("/", method)[0] for method in ("POST", "PUT", "DELETE")} == {501}


def test_on_loopback_a_foreign_name_is_refused(ask):
    assert ask("/", Host="elsewhere.invalid")[0] == 421
