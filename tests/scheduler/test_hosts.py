"""The lab of many hosts, on real Temporal and real PostgreSQL."""

import asyncio
import json
import ssl
import subprocess
import time
from pathlib import Path

import pytest

from harness.campaigns.session import Settings, open_session
from harness.config.shared import Tls, load_shared
from harness.core.case import Case
from harness.core.errors import LabError, UsageError
from harness.core.model import Model
from harness.core.scenario import Scenario
from harness.core.workload import Sample
from harness.lab import mishaps
from harness.lab.lab import Lab
from harness.scheduler.cancel import in_background
from harness.scheduler.fleet.reach import reachable, statuses
from harness.scheduler.leases.presence import ask_to_stop, lab_turns
from harness.store.results import Store
from tests import toy

pytest.importorskip("temporalio", reason="needs the extra: pip install '.[shared]'")

from benchmarks.chaos import agents, chaos
from harness.scheduler.hosts import workflow
from harness.scheduler.hosts.files import SharedFiles
from harness.scheduler.hosts.host import serve


@pytest.fixture(scope="module")
def running(running_lab, require, tmp_path_factory):
    require("micromamba")
    folder = tmp_path_factory.mktemp("shared")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HARNESS_HOME", str(folder))  # the hosts' own
        lab = Lab(folder / "lab", shared=True)
        with lab.in_use():
            patch.undo()
            yield lab


@pytest.fixture
def shared(running, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, value in running.environment.items():
        monkeypatch.setenv(name, value)
    return running


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


def case(folder, seconds):
    model = Model(name="toy", exports={"onnx": toy.model(folder)[1]}, shapes={"x": "1,16"})
    return Case(device="small-board", model=model, scenario=Scenario(name="s", duration=seconds))


def test_a_host_that_comes_back_late_cannot_give_the_result_that_it_lost(shared, tmp_path):
    with open_session("test", Settings()) as session:
        assert session.devices["small-board"].served_by == "host-a"
        work = in_background(lambda: session.execute([case(tmp_path, 2)]))
        until(lambda: work.done() or agents(shared, "small-board"))
        with mishaps.frozen_server(shared, "host-a"):
            time.sleep(load_shared().heartbeat + 2)
            assert statuses([session.devices["small-board"]])[0].state == "orphaned"
        (result,) = work.result()
    assert (result.status, result.attempts) == ("pass", 2)
    assert "lost with the host" in result.warnings[0]
    assert result.logs and all((session.run.folder / log).exists() for log in result.logs)
    assert Store(load_shared().database).record(session.run.id).results == (result,)


def test_cancelling_a_run_stops_the_device_of_another_host(shared, tmp_path):
    with open_session("test", Settings()) as session:
        work = in_background(lambda: session.execute([case(tmp_path, 3600)]))
        until(lambda: work.done() or agents(shared, "small-board"))
        session.cancel.set()
        assert work.result()[0].status == "skip"
    until(lambda: not agents(shared, "small-board"))


def test_reserve_queue_and_cancel_reach_other_machines(shared, cli, tmp_path, monkeypatch):
    def typed_elsewhere(user, *arguments):
        with monkeypatch.context() as patch:
            patch.setenv("HARNESS_HOME", str(tmp_path / user))
            patch.setenv("HARNESS_USER", user)
            return cli(*arguments)

    assert "by ann" in typed_elsewhere("ann", "devices", "reserve", "small-board").stdout
    try:
        assert "Ask them" in typed_elsewhere("bob", "devices", "release", "small-board").stderr
        with open_session("test", Settings()) as session:
            work = in_background(lambda: session.execute([case(tmp_path, 0)]))
            until(lambda: work.done() or lab_turns())
            seen = json.loads(typed_elsewhere("bob", "queue", "--json").stdout)
            assert [each["run"] for each in seen["runs"]] == [session.run.id]
            assert [(each["turn"], each["run"]) for each in seen["cases"]] == [(1, session.run.id)]
            with monkeypatch.context() as patch:
                patch.setenv("HARNESS_HOME", str(tmp_path / "bob"))
                assert ask_to_stop("latest", patience=0) == (session.run.id, False)
            assert work.result()[0].status == "skip"
    finally:
        assert typed_elsewhere("ann", "devices", "release", "small-board").returncode == 0
    assert not list(Path(load_shared().files.removeprefix("file://")).glob("runs/*"))


def test_a_served_device_is_probed_as_a_case_finds_it(shared, tmp_path):
    with open_session("test", Settings()) as session:
        (result,) = session.execute([case(tmp_path, 0)])
        state = session.scheduler.state("small-board", ["/bin/sh", "/nowhere"])
    assert state.identity.items() < result.fingerprint.device.items()
    assert (bool(state.files["/bin/sh"]), state.files["/nowhere"]) == (True, None)


def test_hosts_keep_their_keys_and_do_not_share_a_device(shared):
    assert reachable(None)["small-board"].key is None
    with pytest.raises(UsageError, match="host-a serves a pixel8 already"):
        serve("host-c", {"pixel8": shared.devices["pixel8"]}, load_shared())
    with pytest.raises(UsageError, match="twin is the phone that host-a serves as pixel8"):
        serve("host-c", {"twin": shared.devices["pixel8"].but(name="twin")}, load_shared())


def test_temporal_is_reached_through_mutual_tls(shared, require, tmp_path):
    subject = ["-subj", "/CN=lab", "-addext", "subjectAltName=DNS:lab", "-nodes", "-days", "1"]
    new = [require("openssl"), "req", "-x509", "-newkey", "rsa:2048", *subject]
    leaf = ["-CA", "ca", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    subprocess.run([*new, "-subj", "/CN=ca", "-keyout", "ca.key", "-out", "ca"], check=True)
    subprocess.run([*new, *leaf, "-keyout", "key", "-out", "certificate"], check=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile="ca")
    context.load_cert_chain("certificate", "key")
    context.verify_mode = ssl.CERT_REQUIRED
    context.set_alpn_protocols(["h2"])
    settings = load_shared()

    async def relay(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)
        writer.close()

    async def terminate(reader, writer):
        back, forth = await asyncio.open_connection(*settings.temporal.split(":"))
        await asyncio.gather(relay(reader, forth), relay(back, writer), return_exceptions=True)

    async def connect(**tls):
        server = await asyncio.start_server(terminate, "127.0.0.1", 0, ssl=context)
        address = f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
        try:
            secured = settings.but(temporal=address, tls=Tls(ca="ca", server_name="lab", **tls))
            return await (await workflow.connect(secured)).service_client.check_health()
        finally:
            server.close()

    assert asyncio.run(connect(certificate="certificate", key="key"))
    with pytest.raises(RuntimeError, match="connect"):
        asyncio.run(connect())
    with pytest.raises(UsageError, match='cannot use "temporal" or "tls"'):
        asyncio.run(connect(certificate="certificate"))


def test_a_short_chaos_run_loses_nothing(shared, tmp_path):
    wrong, tally = chaos(
        shared, tmp_path, cases=8, seed=1, devices=["small-board"], every=1, longest_freeze=0.5
    )
    assert wrong == []
    assert tally["cases: pass"] == 8


def test_files_travel_by_content_and_damage_is_seen(tmp_path):
    (tmp_path / "x.npy").write_bytes(b"tensor")
    depot = SharedFiles(f"file://{tmp_path}/depot")
    digest = depot.send(Sample(name="a", inputs={"x": tmp_path / "x.npy"}))
    arrived = depot.receive(digest, Sample, tmp_path).inputs["x"]
    assert (arrived.name, arrived.read_bytes()) == ("x.npy", b"tensor")
    content = json.loads((tmp_path / "depot/content" / digest).read_text())["inputs"]["x"]
    (tmp_path / "depot/content" / content["$sha256"]).write_bytes(b"other")
    with pytest.raises(LabError, match="is damaged"):
        depot.receive(digest, Sample, tmp_path)
