import hashlib
import json
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

import pytest

from harness.core.errors import UsageError
from harness.report.site.front import PAGE_SIZE
from harness.report.site.server import create_app, listen
from harness.store.results import Store
from tests.records import HOSTILE, result, stored
from tests.report.reading import Page
from tests.report.site import month


def crawl(client):
    """Every address that the front page leads to, and those that are dead."""
    pages, dead, waiting = {}, [], [("/", "")]
    while waiting:
        link, source = waiting.pop()
        address, anchor = urldefrag(link)
        if address not in pages:
            with client.get(address) as reply:
                is_page = reply.mimetype == "text/html"
                pages[address] = Page(reply.text if is_page else "")
                if reply.status_code != 200:
                    dead.append((source, address))
            waiting += [(urljoin(address, each), address) for each in pages[address].links]
        # A matrix's script opens its cells.
        if anchor and not anchor.startswith("cell-") and unquote(anchor) not in pages[address].ids:
            dead.append((source, link))
    return pages, dead


@pytest.fixture
def week(tmp_path):
    """A store of its own to spoil, with a client for it."""
    store = Store()
    made = month.fill(store, tmp_path / "runs", nights=5)
    made.store, made.client = store, month.application(store).test_client()
    return made


def runs_in(reply):
    found = (link.split("/")[2] for link in Page(reply.text).links if link.startswith("/runs/"))
    return list(dict.fromkeys(found))


def test_a_crawl_finds_every_run_and_no_dead_link(client, lab_month):
    pages, dead = crawl(client)
    assert dead == []
    assert all(f"/runs/{each.run.id}/" in pages for each in lab_month.store.runs())


def test_no_link_dies_with_a_folder_or_a_pruned_run(week, tmp_path):
    shutil.rmtree(tmp_path / "runs")
    for gone in (week.nights[0], week.nights[1], week.stress):
        week.store.forget(gone.run.id)
    pages, dead = crawl(week.client)
    assert dead == []
    assert "1 newly broken" in pages[f"/runs/{week.nights[2].run.id}/"].text
    assert "beside its golden" in pages[f"/runs/{week.signoff.run.id}/"].text
    assert "no longer on this host" in pages[f"/runs/{week.bench.run.id}/files"].text


def test_a_runs_own_pages_link_only_within_its_folder(lab_month):
    for record in (lab_month.nights[-1], lab_month.stress, lab_month.bench, lab_month.signoff):
        for path in record.run.folder.glob("*.html"):
            for link in Page(path.read_text()).links:
                name, anchor = map(unquote, urldefrag(link))
                target = (path.parent / (name or path.name)).resolve()
                assert target.is_file() and target.is_relative_to(path.parent), link
                if anchor and not anchor.startswith("cell-"):
                    assert anchor in Page(target.read_text()).ids


def test_the_front_page_shows_the_lab_and_each_runs_names_and_stays_still(client, lab_month):
    html = client.get("/").text
    assert "<td>spare</td><td>offline</td>" in html and "harness stress &lt;b&gt;" in html
    assert "<script" not in html and "refresh" not in html
    assert "No-go no new case phone det rt@1.1" in Page(html).text


def test_the_list_says_that_there_is_more_and_leads_to_it(client):
    first = client.get("/?kind=matrix")
    assert f"{PAGE_SIZE} runs, newest first. There are more." in Page(first.text).text
    (older,) = (link for link in Page(first.text).links if "before=" in link)
    rest = client.get(older)
    assert len({*runs_in(first), *runs_in(rest)}) == 30 and "There are no more." in rest.text


@pytest.mark.parametrize(
    ("query", "count"),
    [
        ("verdict=fail", 6),
        ("verdict=fail&kind=matrix", 3),
        ("device=tablet", 1),
        ("device=board&model=det&verdict=fail", 3),
        ("build=intree&device=phone", 0),
        ("search=STRESS+det", 1),
        ("search=%25", 0),
        ("search=%00'", 0),
    ],
)
def test_filters_and_search_narrow_the_list(client, query, count):
    assert len(runs_in(client.get(f"/?{query}"))) == count


def test_ticked_runs_are_compared_oldest_first(client, lab_month):
    good, bad = lab_month.nights[0].run.id, lab_month.nights[-1].run.id
    assert "1 broke" in client.get(f"/compare?run={bad}&run={good}").text
    assert "1 mended" in client.get(f"/compare?a={bad}&b={good}").text


def test_every_file_of_a_manifest_is_served_unchanged(client, lab_month):
    at = f"/runs/{lab_month.signoff.run.id}"
    files = json.loads(client.get(f"{at}/manifest.json", buffered=True).data)["files"]
    assert {"policy.yaml", "evidence.jsonl", "run.json", "index.html"} <= files.keys()
    for name, digest in files.items():
        assert hashlib.sha256(client.get(f"{at}/{name}", buffered=True).data).hexdigest() == digest


def test_a_log_is_text_and_a_tensor_is_a_download(client, lab_month):
    at, (tensor, _, log, _) = f"/runs/{lab_month.stress.run.id}", lab_month.stress.results[0].logs
    reply = client.get(f"{at}/{log}", buffered=True)
    assert reply.content_type == "text/plain; charset=utf-8"
    assert reply.headers["X-Content-Type-Options"] == "nosniff"
    reply = client.get(f"{at}/{tensor}", buffered=True)
    assert reply.headers["Content-Disposition"] == "attachment; filename=wrong-1-output-0.npy"


def test_only_what_a_run_wrote_is_served(week, tmp_path):
    folder, log = week.stress.run.folder, week.stress.results[0].logs[2]
    for path in (folder / "notes.txt", folder / "cases/mine.txt", folder.parent / "outside.txt"):
        path.write_text("the user's own")
    (folder / log).unlink()
    (folder / log).symlink_to(folder.parent / "outside.txt")
    names = [
        "notes.txt",
        "cases/mine.txt",
        "../outside.txt",
        "cases/%2e%2e/notes.txt",
        "cases",
        log,
    ]
    assert {week.client.get(f"/runs/{week.stress.run.id}/{n}").status_code for n in names} == {404}
    stored(week.store, folder, result())  # another run takes the folder
    assert week.client.get(f"/runs/{week.stress.run.id}/index.html").status_code == 404


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/nothing", 404, "There is no page at this address."),
        ("/runs/zzz/", 404, 'No one run is named "zzz".'),
        ("/runs/latest/case?id=x", 404, 'has no case "x". Back to the run'),
        ("/device?name=x", 404, 'No stored run has the device "x".'),
        ("/compare?a=.&b=latest", 404, 'No one run is named ".".'),
        ("/?before=soon", 400, '"soon" is not a date.'),
    ],
)
def test_an_error_says_why_and_has_a_way_back(client, path, status, words):
    reply = client.get(path)
    page = Page(reply.text)
    assert reply.status_code == status and words in page.text and "/" in page.links


def test_nothing_can_be_changed(client):
    assert {client.open("/", method=it).status_code for it in ("POST", "PUT", "DELETE")} == {405}


def test_on_loopback_a_foreign_name_is_refused(client):
    hosts = ("elsewhere.invalid", "127.0.0.1.invalid", "localhost:1", "127.0.0.1:1", "[::1]:1")
    replies = [client.get("/models", headers={"Host": host}).status_code for host in hosts]
    assert replies == [421, 421, 200, 200, 200]


def test_names_stay_text_and_lead_to_their_pages(tmp_path):
    name = HOSTILE.replace("\0", "") + "/../?#%"
    store = Store()
    stored(store, tmp_path, result("wrong", device=name, model=name, build=name), command=name)
    client = month.application(store).test_client()
    pages, dead = crawl(client)
    assert dead == [] and any(address.startswith("/model?") for address in pages)
    html = (client.get(address, buffered=True) for address in pages)
    assert not any("<img src=x" in reply.text for reply in html if reply.mimetype == "text/html")


def test_a_slip_in_the_devices_file_leaves_the_runs_on_the_site(lab_month):
    def tables():
        raise UsageError("devices.yaml, line 3")

    reply = create_app(lab_month.store, None, tables, True).test_client().get("/")
    assert "devices.yaml, line 3" in reply.text and runs_in(reply)


def test_a_port_in_use_is_the_users_to_change():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(UsageError, match="--port"):
        listen("127.0.0.1", taken.getsockname()[1], None)


def test_the_command_serves_the_labs_devices_on_loopback(tmp_path):
    command = [sys.executable, "-m", "harness", "serve", "--port", "0"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = urlsplit(server.stdout.readline().split()[1])
            assert address.hostname == "127.0.0.1"
            with closing(HTTPConnection(address.netloc)) as connection:
                connection.request("GET", "/")
                assert b"<td>local</td><td>free</td>" in connection.getresponse().read()
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 130
