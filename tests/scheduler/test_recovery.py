"""The lab fails, and neither a result nor the runtime's good name is lost."""

import json
import threading
from shlex import quote

import pytest

from benchmarks.chaos import Overlaps, agents, chaos
from harness.campaigns.session import Settings, open_session
from harness.core.case import Case
from harness.core.device import Device
from harness.core.errors import LabError
from harness.core.model import Model
from harness.core.scenario import ONCE, Scenario
from harness.devices import recovery
from harness.devices.connect import connect
from harness.lab import mishaps
from harness.scheduler.fleet.survey import survey
from harness.scheduler.observe import attempt
from harness.scheduler.watcher import Watcher
from tests import toy

BUSY = Scenario(name="busy", duration=1)


class Saboteur(Watcher):
    """Acts once, when the device is first seen at work."""

    def __init__(self, act):
        self.acts = [act]

    def counted(self, case, inferences):
        if inferences and self.acts:
            self.acts.pop()()


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs the toy model. `entries` are the devices' own, as in devices.yaml."""
    monkeypatch.chdir(tmp_path)
    model = Model(name="toy", exports={"onnx": toy.model(tmp_path)[1]}, shapes={"x": "1,16"})

    def run(*wanted, entries=None, scenario=ONCE, count=1, act=lambda: None, **keys):
        (tmp_path / "devices.yaml").write_text(json.dumps({"devices": entries or {}}))
        with open_session("test", Settings(out=tmp_path / "out", watcher=Saboteur(act))) as session:
            return session.execute(
                [
                    Case(device=device, model=model, scenario=scenario, repeat=n, **keys)
                    for device in session.select(wanted)
                    for n in range(count)
                ]
            )

    return run


@pytest.fixture
def losing(monkeypatch):
    """Has the agent vanish wherever `lose(device's name)` says so."""

    def arrange(lose):
        def checked_run(prepared, leased):
            case = prepared.case
            if lose(case.device):
                raise LabError(f"{case.device}: the agent vanished.", kind="agent-lost")
            return real(prepared, leased)

        real = attempt.checked_run
        monkeypatch.setattr(attempt, "checked_run", checked_run)

    return arrange


def entry(device, **changes):
    keys = device.model_dump(mode="json", exclude={"name"}, exclude_defaults=True)
    return keys | changes


def test_a_cut_connection_loses_no_event(run, lab, running_lab, tmp_path):
    def cut():
        mishaps.kill_server(running_lab, "small-board")

    (result,) = run("small-board", scenario=BUSY, act=cut)
    assert (result.status, result.attempts) == ("pass", 1)
    lines = (tmp_path / "out" / result.case.folder / "events.jsonl").read_text().splitlines()
    ticks = [event for event in map(json.loads, lines) if event["event"] == "tick"]
    assert sum(tick["span"] for tick in ticks) == pytest.approx(ticks[-1]["at"], rel=0.01)
    assert sum(tick.get("inferences", 0) for tick in ticks) == result.metrics.checked > 0


def test_a_case_that_dies_with_adbd_is_run_again_and_says_so(run, lab, running_lab, tmp_path):
    (result,) = run("pixel8", scenario=BUSY, act=lambda: mishaps.kill_server(running_lab, "pixel8"))
    assert (result.status, result.attempts, result.findings) == ("pass", 2, ())
    assert "lost to agent-lost" in result.warnings[0]
    assert all((tmp_path / "out" / log).exists() for log in result.logs)


def test_a_reboot_under_load_stays_in_the_result(run, lab):
    def reboot():
        recovery.restart(lab["small-board"], threading.Event()).close()

    (result,) = run("small-board", scenario=BUSY, act=reboot)
    assert (result.status, result.attempts) == ("pass", 2)
    assert "device-rebooted" in result.warnings[0]


def test_wrong_answers_before_a_lab_fault_are_not_retried_into_a_pass(run, tmp_path):
    defect = f"y += not os.path.exists({str(tmp_path / 'cured')!r})"

    def vanish():
        (pid,) = (tmp_path / "work").glob("cases/*/*.pid")
        with connect(Device(name="local", transport="local")) as local:
            local.run(f"until grep -q wrong {pid.parent}/events; do sleep 0.05; done")
            local.run(f"kill -9 {pid.read_text()}")
        (tmp_path / "cured").touch()

    entries = {"here": {"transport": "local", "workdir": str(tmp_path / "work")}}
    build = toy.backend(tmp_path, defect)[1]
    (result,) = run("here", entries=entries, scenario=BUSY, act=vanish, build=build)
    assert (result.status, result.attempts) == ("fail", 1)


def test_another_matching_device_stands_in_and_a_named_one_has_none(run, losing):
    losing(lambda name: name == "a")
    entries = {name: {"transport": "local", "tags": ["pool"], "quarantine": 0} for name in "ab"}
    moved = run("pool", entries=entries, count=2)
    assert [(r.case.device, r.status, r.attempts) for r in moved] == [
        ("b", "pass", 2),
        ("b", "pass", 1),
    ]
    (named,) = run("a", entries=entries)
    assert (named.case.device, named.status, named.attempts) == ("a", "error", 4)


def test_a_device_that_keeps_failing_is_quarantined_until_it_is_well(run, losing):
    broken = [True]
    losing(lambda name: broken)
    entries = {"a": {"transport": "local", "quarantine": 0}}
    results = run("a", entries=entries, count=3)
    assert [(r.status, r.attempts) for r in results] == [("error", 4), ("error", 2), ("error", 0)]
    assert results[-1].findings[0].kind == "device-quarantined"
    device = Device(name="a", transport="local")
    assert survey([device])[0].state == "quarantined"
    broken.clear()
    assert run("a", entries=entries)[0].status == "pass"
    assert survey([device])[0].state == "free"


@pytest.mark.parametrize("allowed", [False, True])
def test_a_device_in_quarantine_is_rebooted_only_where_its_entry_allows(run, lab, losing, allowed):
    faults = iter([True] * 3)
    losing(lambda name: next(faults, False))
    with connect(lab["pixel8"]) as before:
        entries = {"phone": entry(lab["pixel8"], reboot=allowed, quarantine=0)}
    (result,) = run("phone", entries=entries)
    assert (result.status, result.attempts) == ("pass", 4)
    assert (result.facts.boot_id != before.facts.boot_id) == allowed


@pytest.fixture
def switch(monkeypatch, tmp_path):
    """The device `dark` answers only while this file exists."""

    def connect_if_on(device, **keys):
        if device.name == "dark" and not (tmp_path / "on").exists():
            raise LabError("dark: cannot reach it.", kind="device-unreachable")
        return connect(device, **keys)

    monkeypatch.setattr(recovery, "connect", connect_if_on)
    return tmp_path / "on"


def test_the_power_is_cycled_when_nothing_else_helps(run, switch):
    dark = {"transport": "local", "reconnect": 0, "boot": 0}
    failing = dark | {"power_cycle": "sh -c 'echo no relay >&2; exit 1'"}
    for entries in ({"dark": dark}, {"dark": failing}):
        results = run("dark", entries=entries, count=2)
        assert [r.findings[0].kind for r in results] == ["device-unreachable"] * 2
    working = dark | {"power_cycle": f"touch {quote(str(switch))}"}
    assert run("dark", entries={"dark": working})[0].status == "pass"


def test_a_lost_device_is_waited_for_while_others_work(run, switch, monkeypatch):
    monkeypatch.setattr("harness.scheduler.dispatch._LOOK_SECONDS", 0.01)
    monkeypatch.setattr("harness.scheduler.fleet.local._CHECK_SECONDS", 0)
    entries = {"dark": {"transport": "local", "reconnect": 0}}
    results = run("dark", "local", entries=entries, scenario=BUSY, act=switch.touch)
    assert [result.status for result in results] == ["pass", "pass"]


def test_a_hot_phone_is_left_to_cool_and_a_flat_one_is_not_used(run, lab, monkeypatch, caplog):
    with connect(lab["pixel8"]) as phone:
        try:
            phone.run("dumpsys battery set level 3")
            assert run("pixel8")[0].findings[0].kind == "device-battery"
            phone.run("dumpsys battery reset; dumpsys battery set temp 600")
            monkeypatch.setattr(
                "harness.scheduler.fleet.local.LocalRunner._pause",
                lambda *_: phone.run("dumpsys battery reset"),
            )
            assert run("pixel8")[0].status == "pass"
            assert "60 °C" in caplog.text
        finally:
            phone.run("dumpsys battery reset")


def test_a_full_device_is_a_lab_fault(run, lab):
    with connect(lab["small-board"]) as board:
        board.run("rm -rf .cache/*/staged; cat /dev/zero >filler")
        try:
            (result,) = run("small-board")
        finally:
            board.run("rm filler")
    assert (result.status, result.findings[0].kind) == ("error", "disk-full")


def test_a_low_memory_kill_is_named_from_logcat_and_apps_lines_stay_out(run, lab, tmp_path):
    def kill():
        with connect(lab["pixel8"]) as phone:
            lines = [
                "lmkd 9 9 I lowmemorykiller: Kill 'intree' (77), uid 2000, oom_score_adj 1000 "
                "to free 900000kB rss, 0kB swap; reason: min watermark is breached",
                "10123 8 8 I Chat: private",
            ]
            for line in lines:
                phone.run(f'echo "$EPOCHREALTIME {line}" >>/data/system/log')
            phone.run("pkill -9 ^intree")

    (result,) = run("pixel8", scenario=BUSY.but(duration=60), act=kill)
    assert (result.status, result.findings[0].kind) == ("fail", "out-of-memory")
    logcat = (tmp_path / "out" / result.case.folder / "logcat.log").read_text()
    assert "lowmemorykiller" in logcat
    assert "private" not in logcat


def test_a_board_is_cleaned_of_an_agent_that_its_run_lost(run, lab, running_lab, monkeypatch):
    def die():
        raise SystemExit

    with monkeypatch.context() as killed, pytest.raises(SystemExit):
        killed.setattr("harness.agent.execute._clean", lambda *_, **__: None)
        run("small-board", scenario=BUSY.but(duration=600), act=die)
    assert agents(running_lab, "small-board")
    assert run("small-board")[0].status == "pass"
    assert not agents(running_lab, "small-board")


def test_a_short_chaos_run_loses_nothing(running_lab, tmp_path):
    devices = ("pixel8", "small-board")
    wrong, tally = chaos(
        running_lab, tmp_path, cases=12, seed=1, devices=devices, every=1, longest_freeze=0.5
    )
    assert wrong == []
    assert tally["cases: pass"] == 12


def test_the_chaos_run_would_see_two_agents_on_one_device(running_lab, lab):
    overlaps = Overlaps(running_lab, ("pixel8", "small-board"))
    overlaps.start()
    for name, plans in (("pixel8", ["a"]), ("small-board", ["b", "c"])):
        with connect(lab[name]) as device:
            folders = [device.make_folder("cases") for _ in plans]
            agent = "sh -c 'sleep 0.6; :' /agent plan"
            device.run("".join(f"(cd {each} && {agent}) & " for each in folders) + "wait")
            for folder in folders:
                device.remove_folder(folder)
    overlaps.stop.set()
    overlaps.join()
    assert overlaps.devices == {"small-board"}
