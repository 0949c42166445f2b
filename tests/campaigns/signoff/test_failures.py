"""A failure counts whenever the build's own files and the artifact match."""

import _ctypes
import json
import shutil

import pytest

from harness.campaigns.session import Session
from harness.campaigns.signoff import rule
from harness.core.fingerprint import Fingerprint, is_system_file
from harness.core.scenario import Scenario
from tests import records

WITH_THREADS = "y += self.options['threads'] - 1"


def test_a_failure_counts_whatever_the_threads_the_name_or_the_tolerance(project):
    project.backend(WITH_THREADS)
    shutil.copy("toy.onnx", "renamed.onnx")
    assert project.sign_off().decision == "go"
    failed = project.stress(model="renamed.onnx", input_shape={"x": (1, 4)}, threads=2)
    project.catalog(", tolerance: {relative: 0.002}")
    found = project.judge()
    assert found.decision == "no-go"
    assert [it.run for it in found.checks[0].cases] == [failed.run.id]


def test_a_failure_follows_its_build_to_another_folder(project):
    project.write("rt/offset.txt", "0")
    project.backend(WITH_THREADS, start="open(HERE + '/offset.txt').read()")
    project.stress(threads=2)
    shutil.move("rt", "moved")
    assert project.judge("python:moved/backend.py").decision == "no-go"


def test_a_failure_on_a_device_that_does_not_ship_is_listed_until_it_has_that_name(project):
    project.backend(WITH_THREADS)
    project.stress(device="spare", threads=2)
    found = project.sign_off()
    assert found.decision == "go"
    assert [it.why for it in found.not_counted] == ["the policy does not ship to spare"]
    project.write("devices.yaml", "devices: {dut: {transport: local, env: {MODE: other}}}")
    assert project.judge().decision == "not-enough-evidence"
    project.write("devices.yaml", "devices: {dut: {transport: local}}")
    assert project.judge().decision == "no-go"


CUT = Scenario(name="cut", faults=["cut"])
PACED = Scenario(name="paced", rate=10, latency_bound=0.01)
LATE = [records.Finding(kind="latency-bound", message="late")]


@pytest.mark.parametrize(
    ("ran", "fields", "required", "why"),
    [
        (PACED, {}, [], None),
        (PACED, {"place": "opencl"}, [], "the place opencl"),
        (PACED, {"place": "opencl", "place_ran": "cpu"}, [], None),
        (CUT, {}, [], "the fault cut"),
        (CUT, {}, [CUT.but(lanes=3)], None),
        (CUT.but(strict=True), {}, [CUT], "strict"),
        (PACED.but(force=True), {}, [CUT], "force"),
        (PACED, {"findings": LATE}, [PACED.but(rate=5)], "latency bound"),
        (PACED, {"findings": LATE}, [PACED.but(name="other", duration=9)], None),
        (PACED, {"findings": [*LATE, LATE[0].but(kind="hang")]}, [], None),
    ],
)
def test_only_three_kinds_of_failure_do_not_count(ran, fields, required, why):
    failure = records.result("wrong", **fields)
    failure = failure.but(case=failure.case.but(scenario=ran))
    found = rule.why_not_counted(
        failure, {"cpu"}, [records.case().but(scenario=s) for s in required]
    )
    assert why in found if why else found is None


@pytest.mark.parametrize(
    ("on_device", "in_use", "device", "same"),
    [
        ({}, {}, "one", True),
        ({"/usr/lib/libc.so.6": "new"}, {}, "one", True),
        ({"/opt/rt/librt.so": "new"}, {}, "one", False),
        ({"/opt/rt/librt.so": None}, {"/srv/librt.so": "old"}, "one", True),
        ({}, {"/opt/next/librt.so": "new"}, "one", True),
        ({}, {"/opt/next/librt.so": "new"}, "pointed elsewhere", False),
    ],
)
def test_a_failure_ends_only_with_a_change_to_the_builds_own_files(on_device, in_use, device, same):
    loaded = {"/opt/rt": {"librt.so": "old"}, "/usr/lib": {"libc.so.6": "old"}}
    then = Fingerprint(device={"env": "one"}, loaded=loaded)
    now = Fingerprint(device={"env": device})
    assert rule.has_same_own_files(then, now, then.files | on_device, in_use) == same


@pytest.mark.parametrize(
    ("path", "system"),
    [
        ("/usr/lib/aarch64-linux-gnu/libm.so.6", True),
        ("/vendor/lib64/libOpenCL.so", True),
        ("/opt/python/lib/python3.12/json/decoder.py", True),
        ("/home/ci/.cache/mesa_shader_cache/index", True),
        ("/home/ci/.cache/builds/libacme.so.1", False),
        ("/usr/lib/python3/dist-packages/acme/core.py", False),
        ("/home/ci/venv/lib/python3.12/site-packages/acme/core.so", False),
        ("/usr/local/lib/libacme.so", False),
        ("/data/local/tmp/libacme.so", False),
    ],
)
def test_the_systems_files_are_told_from_a_builds(path, system):
    assert is_system_file(path) == system


def test_no_matrix_may_expect_the_form_that_ships_to_fail(project):
    spec = project.backend("y += 1")
    cells = {"matrix": {"model": "toy", "runtime": spec}, "expect": [{"reason": "known"}]}
    project.write("brief.yaml", json.dumps(cells))
    assert project.sign_off().decision == "no-go"


def test_a_module_that_the_device_lacked_is_not_held_against_the_build(project):
    project.devices(f", env: {{PYTHONPATH: '{project.folder}/site'}}")
    project.backend(start="import acme")
    assert project.sign_off().decision == "not-enough-evidence"
    project.write("site/acme.py", "")
    assert project.sign_off().decision == "go"


def test_a_library_that_was_missing_counts_until_the_same_case_has_passed(project):
    project.backend(start="import ctypes; ctypes.CDLL(HERE + '/../libacme.so')")
    assert project.sign_off().decision == "no-go"
    shutil.copy(_ctypes.__file__, "libacme.so")
    assert project.judge().decision == "no-go"
    found = project.sign_off()
    assert (found.decision, "lacked a library" in found.not_counted[0].why) == ("go", True)


@pytest.mark.parametrize(("defect", "decision"), [("", "not-enough-evidence"), ("y += 1", "no-go")])
def test_an_interrupted_signoff_keeps_what_it_has_seen(project, monkeypatch, defect, decision):
    def interrupted(session, cases):
        results = execute(session, cases)
        session.cancel.set()
        return results

    execute = Session.execute
    monkeypatch.setattr(Session, "execute", interrupted)
    project.backend(defect)
    found = project.sign_off()
    assert (found.decision, found.interrupted, len(found.evidence)) == (decision, True, 1)


def test_a_retracted_failure_stays_on_record_and_every_signoff_prints_it(project, in_process):
    project.backend(WITH_THREADS)
    run = project.stress(threads=2).run.id
    sign_off = ["signoff", "--build", project.spec, "--policy", "policy.yaml"]
    assert in_process(*sign_off).returncode == 1
    for wrong in (["--reason", " "], ["steady", "--reason", "x"], []):
        assert in_process("retract", run, *wrong).returncode == 2
    assert in_process("retract", run, "other", "--reason", "A loose cable\nGO: all").returncode == 0
    assert "A loose cable" in in_process("retract", run, "--reason", "Again").stdout
    done = in_process(*sign_off)
    assert (done.returncode, "A loose cable GO: all" in done.stdout) == (0, True)
    assert sum(line.startswith("GO:") for line in done.stdout.splitlines()) == 1
    assert in_process("retract", "latest", "--reason", "x").returncode == 2
    project.stress(threads=2)
    assert project.judge().decision == "no-go"
