"""Other people's files, in every folder that the harness writes to, outlive any commands."""

import os
import shlex
import signal
import uuid
from pathlib import Path
from random import Random

import numpy as np
import pytest

import harness
from harness.config.devices import devices_text
from harness.core.device import Device
from harness.devices.connect import connect
from tests import forked, toy

NAMES = (
    *("notes.txt", "index.html", "summary.json", "summary.md", "policy.yaml", "run.json"),
    *("manifest.json", "files.jsonl", "events.jsonl", "worker-0.log", "y-1.npy", "plan"),
    *("cases/0123456789ab/plan", "cases/0123456789ab/agent.log.pid", "smallest/model.onnx"),
    *("files/0123456789abcdef/agent", "20200101-000000-stress-abcd/run.json", "model.nb"),
)
FILES = {
    "catalog.yaml": "models: {toy: {source: toy.onnx, shapes: {x: [1, 16]}}}",
    "quick.yaml": "duration: 0.2s\nscenarios: [{name: quick, checks: []}]",
    "grid.yaml": "matrix: {model: toy, device: dut, threads: [1, 2]}",
    "rules.yaml": "{devices: dut, models: toy, suites: quick.yaml, accept_emulated: true, "
    "gates: {regression: false}}",
}
TARGET = "--device dut --model toy"
RUNS = (
    f"stress {TARGET} --suite quick.yaml",
    "matrix --suite grid.yaml",
    "signoff --build intree --policy rules.yaml",
    f"run {TARGET} --input x.npy --output y.npy",
    "report latest",
)
OTHERS = (
    *("prune --keep 0", "stress --resume latest", "init starter", "kit kit", "queue"),
    *("opt --model_file=toy.onnx --optimize_out=converted", f"cache build {TARGET}"),
)


class Decoys:
    """Files on this machine, and under the device's `workdir`."""

    def __init__(self, roots, connection, workdir, random):
        self._roots, self._connection, self._workdir = roots, connection, workdir
        self._random, self.here, self.there = random, {}, []

    def plant(self):
        folders = [Path(parent) for root in self._roots for parent, _, _ in os.walk(root)]
        for folder in sorted(folders):
            # Most folders that are given with --out must stay usable, or little would run.
            name = self._random.choice(NAMES) if self._random.random() < 0.15 else NAMES[0]
            path = folder / name
            blocked = any(each.is_file() for each in path.parents)
            if not (blocked or path.exists() or len(path.parts) > len(self._roots[0].parts) + 6):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(self.here.setdefault(path, f"mine {len(self.here)}"))
        top = [f"{self._workdir}/{name}" for name in NAMES]
        listed = self._connection.run(f"find {self._workdir} -type d").text.split()
        for path in {*top, *(f"{folder}/{NAMES[0]}" for folder in listed)} - {*self.there}:
            self.there.append(path)
        paths = shlex.join(self.there)
        plant = 'do [ -e "$f" ] || { mkdir -p "${f%/*}"; echo mine >"$f"; }; done'
        self._connection.run(f"for f in {paths}; {plant}")

    def lost(self):
        gone = [p for p, text in self.here.items() if not p.is_file() or p.read_text() != text]
        check = 'do read -r text <"$f" && [ "$text" = mine ] || echo "$f"; done'
        return (
            gone + self._connection.run(f"for f in {shlex.join(self.there)}; {check}").text.split()
        )


@pytest.fixture(params=["local", "small-board"])
def device(request, tmp_path_factory):
    if request.param == "local":
        workdir = str(tmp_path_factory.mktemp("workdir"))
        yield Device(name="dut", transport="local", workdir=workdir)
        return
    board = request.getfixturevalue("lab")[request.param]
    with connect(board) as connection:
        workdir = f"{connection.workdir}/{uuid.uuid4().hex}"
        yield board.but(name="dut", workdir=workdir)
        connection.run(f"chmod -R u+w {workdir}; rm -rf {workdir}")


@pytest.mark.parametrize("seed", range(int(os.environ.get("HARNESS_SEEDS", 1))))
def test_every_decoy_and_finished_run_outlives_any_commands_and_kills(
    seed, device, own_cache, tmp_path, home, cli
):
    random = Random(f"{seed} {device.transport}")
    toy.model(tmp_path)
    np.save(tmp_path / "x.npy", np.ones((1, 16), np.float32))
    for name, text in {**FILES, "devices.yaml": devices_text([device])}.items():
        (tmp_path / name).write_text(text)
    outs = ("", " --out out", " --out out", " --out release")
    commands = [each + random.choice(outs) for each in random.choices(RUNS, k=7)]
    commands += random.sample(OTHERS, 4)
    random.shuffle(commands)

    finished = {}
    with connect(device) as connection:
        decoys = Decoys([tmp_path, home, own_cache], connection, device.workdir, random)
        for command in (f"{RUNS[0]} --out out", *commands, OTHERS[0]):
            decoys.plant()
            if finished and random.random() < 0.3:
                child = forked.start(command.split(), tmp_path)
                child.join(timeout=random.uniform(0.1, 1.2))
                if child.is_alive():
                    os.kill(child.pid, signal.SIGKILL)
                child.join()
            else:
                done = cli(*command.split())
                assert done.returncode in (0, 2) or "--resume" in command, (command, done)
            assert decoys.lost() == [], command

            listed = harness.runs()
            ended = listed[listed["ended"].notna()] if len(listed) else {"id": []}
            forgotten = finished.keys() - {*ended["id"]}
            assert not forgotten or command.startswith(("prune", "stress --resume")), command
            finished = {
                run: finished.get(run) or harness.results(run).verdict for run in ended["id"]
            }
            for run, verdict in finished.items():
                opened = harness.results(run)
                assert opened.verdict == verdict, command
                assert harness.results(opened.folder).summary["run"] == run, command
    assert finished
