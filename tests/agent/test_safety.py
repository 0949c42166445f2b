"""The agent harms nothing that is not its own, leaks nothing, and blames the lab for the lab's."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.agent.execute import end_leftovers, recall
from harness.analysis.judge import judge
from harness.core.device import Device
from harness.core.errors import LabError
from harness.devices.connect import connect


class KilledError(BaseException):
    """Stands for the host's death."""


def killed(rig, job, monkeypatch, when=bool):
    """Runs a case on a host that dies, and so cleans nothing up."""

    def die(inferences):
        if when(inferences):
            raise KilledError

    with monkeypatch.context() as patch, pytest.raises(KilledError):
        patch.setattr("harness.agent.execute._clean", lambda *_, **__: None)
        rig.observe(job, on_progress=die)
    (folder,) = rig.connection.own_folders("cases")
    return Path(folder)


def test_only_what_the_harness_made_is_ended_and_removed(rig, monkeypatch):
    ours = killed(rig, rig.job("slow", duration=600), monkeypatch)
    agent = int((ours / "agent.pid").read_text())
    assert os.getsid(agent) == agent
    copy, link, plain = (ours.with_name(letter * 12) for letter in "abc")
    shutil.copytree(ours, copy, ignore=shutil.ignore_patterns("traces"))
    plain.mkdir()
    link.symlink_to(plain)
    with subprocess.Popen(["sleep", "60"], cwd=copy) as stranger:
        for folder in (copy, plain):
            for name in ("agent.pid", "agent.log.pid"):
                (folder / name).write_text(f"{stranger.pid}\n")
        end_leftovers(rig.connection)
        assert stranger.poll() is None
        stranger.kill()
    assert set(ours.parent.iterdir()) == {copy, link, plain}
    assert (copy / "plan").exists()
    assert not Path(f"/proc/{agent}/fd/9").exists()


def test_a_start_that_is_repeated_starts_no_second_agent(rig, monkeypatch):
    ours = killed(rig, rig.job("slow", duration=600), monkeypatch)
    agent = (ours / "agent.pid").read_text()
    again = subprocess.run([f"/proc/{int(agent)}/exe", "plan"], cwd=ours, timeout=30)
    assert (again.returncode, (ours / "agent.pid").read_text()) == (0, agent)
    end_leftovers(rig.connection)


def test_a_worker_that_greets_with_a_strangers_number_does_not_get_it_signalled(rig):
    with subprocess.Popen(["sleep", "60"]) as stranger:
        backend = (
            f"import os, time; os.getpid = lambda: {stranger.pid}\ndef load(*_): time.sleep(60)"
        )
        result = rig(backend=backend, patience=0.3)
        assert stranger.poll() is None
        stranger.kill()
    assert [each.kind for each in result.findings] == ["hang"]


SECRETS = {"OF_DEVICE": "d3vice-m4rk", "OF_WORKER": 'w0rker-"m4rk"', "HOST_TOKEN": "h0st-m4rk-1"}
TELLTALE = """
import os, sys, time
SAID = " ".join(os.environ[name] for name in ("OF_DEVICE", "OF_WORKER", "HOST_TOKEN"))
def load(path, options):
    for letter in SAID + " https://me:" + "pa55word@host/\\n":
        os.write(2, letter.encode())
        time.sleep(0.001)
    raise ValueError(f"{len(SAID)} letters: {SAID}")
"""


def test_a_secret_reaches_the_worker_and_no_file(rig_on, tmp_path, monkeypatch):
    monkeypatch.setenv("HOST_TOKEN", SECRETS["HOST_TOKEN"])
    device = Device(name="local", transport="local", env={"OF_DEVICE": SECRETS["OF_DEVICE"]})
    with connect(device) as connection:
        rig = rig_on(connection)
        job = rig.job(backend=TELLTALE)
        job = job.but(worker=job.worker.but(env={"OF_WORKER": SECRETS["OF_WORKER"]}))
        monkeypatch.setattr("harness.agent.execute._clean", lambda *_, **__: None)
        (failure,) = rig.observe(job).failures
    assert f"{len(' '.join(SECRETS.values()))} letters" in failure.message
    kept = [path.read_bytes() for path in (tmp_path / "case").iterdir()]
    left = [path.read_bytes() for path in Path(connection.workdir).rglob("*") if path.is_file()]
    assert any(b"letters: " in each for each in left)
    assert not any(b"m4rk" in each for each in (*kept, *left))
    assert not any(b"pa55word" in each for each in kept)


@pytest.mark.parametrize(
    ("defect", "scenario", "kinds"),
    [
        ("nan", {}, ["wrong-output"]),
        ("nan", {"faults": ["contention"]}, ["wrong-output"]),
        ("slow", {}, None),
    ],
)
def test_a_killed_cases_events_are_judged_again(rig, monkeypatch, defect, scenario, kinds):
    job = rig.job(defect, 5, duration=600, **scenario)
    killed(rig, job, monkeypatch, lambda inferences: inferences > 10)
    end_leftovers(rig.connection)
    with (rig.folder / "case/events.jsonl").open("a") as events:
        events.write('{"event":"ti')
    seen = recall(rig.folder / "case")
    found = seen and judge(seen, job.case, job.build.capabilities, job.place).findings
    assert (found and [each.kind for each in found]) == kinds


def test_a_case_that_never_started_has_nothing_to_recall(tmp_path):
    assert recall(tmp_path / "absent") is None


@pytest.fixture
def small_device(rig_on, tmp_path, require, running_lab):
    """This machine, where /proc/meminfo says that 40 MB are available."""
    (tmp_path / "meminfo").write_text("MemAvailable: 40000 kB\n")
    script = f'mount --bind {tmp_path}/meminfo /proc/meminfo; exec "$@"'
    launcher = [require("unshare"), "-Urm", "sh", "-c", script, "sh"]
    with connect(Device(name="small", transport="local", launcher=launcher)) as connection:
        yield rig_on(connection)


def test_the_cap_on_a_device_with_little_free_is_the_labs_fault(small_device):
    backend = "import time\ndef load(*_): held = b'x' * (60 << 20); time.sleep(60)"
    with pytest.raises(LabError, match=r"small: it had only 41(\.0)? MB") as raised:
        small_device(backend=backend)
    assert raised.value.kind == "low-memory"


def test_a_leak_is_still_the_runtimes_on_such_a_device(small_device):
    result = small_device("leak", duration=5, checks=["memory-leak"])
    assert [each.kind for each in result.findings] == ["memory-leak"]
