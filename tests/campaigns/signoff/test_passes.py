"""A pass counts only while all that could change it is the same."""

import shutil
import sys
from datetime import timedelta

import numpy as np
import pytest
import sqlalchemy as sa

from harness.campaigns.signoff.rule import did_as_much
from harness.core.toolchain import Libc, compile_program
from harness.scheduler import fingerprint
from harness.store.results import Store
from harness.store.schema import results
from tests import records
from tests.released.test_programs import ABI
from tests.tiny_models import onnx_file

OPENS = "import ctypes; offset = ctypes.CDLL(os.environ['RUNTIME_LIBRARY']).offset()"
EXPORT = """
import shutil, sys
from parts.choice import NAME
shutil.copy(NAME, sys.argv[1] + "/model.onnx")
"""


def library(project, offset):
    source = project.write(f"c/offset{offset}.c", f"int offset(void) {{ return {offset}; }}")
    return compile_program("offset.so", ABI, [source], flags=["-shared", "-fPIC"], libc=Libc.GLIBC)


def is_stale(project, *words):
    """Whether the stored pass no longer counts, for a reason that has these words."""
    found = project.judge()
    (why,) = {each.why for each in found.not_reused}
    assert all(word in why for word in words), why
    assert why in found.checks[0].message
    return found.decision == "not-enough-evidence"


def test_with_nothing_changed_nothing_runs_again_even_in_a_copy_of_the_build(project):
    project.write("rt/offset.txt", "0")
    project.backend("y += offset", start="offset = int(open(HERE + '/offset.txt').read())")
    assert project.sign_off().decision == "go"
    assert (project.sign_off().decision, project.record.results) == ("go", ())
    shutil.copytree("rt", "copy")
    assert project.judge("python:copy/backend.py").decision == "go"
    project.write("copy/offset.txt", "1")
    assert project.judge("python:copy/backend.py").decision == "not-enough-evidence"


def test_a_module_that_the_backend_finds_for_itself_is_part_of_the_build(project):
    project.write("rt/kernels/fast.py", "OFFSET = 0")
    find = "import importlib; fast = importlib.import_module('kernels' + '.fast')"
    project.backend("y += fast.OFFSET", start=find)
    assert project.sign_off().decision == "go"
    project.write("rt/kernels/fast.py", "OFFSET = 1")
    assert is_stale(project, "the build changed", "fast.py")
    assert project.sign_off().decision == "no-go"
    project.write("rt/kernels/fast.py", "OFFSET = 0")
    assert project.judge().decision == "go"


def test_a_library_that_the_backend_opens_is_part_of_the_build(project):
    opened = project.folder / "librt.so"
    for offset in (0, 1):
        shutil.copy(library(project, offset), f"librt.so.{offset}")
    opened.symlink_to("librt.so.0")
    project.devices(f", env: {{RUNTIME_LIBRARY: '{opened}'}}")
    project.backend("y += offset", start=OPENS)
    assert project.sign_off().decision == "go"
    assert str(opened) not in project.record.results[0].model_dump_json()  # it may be a secret
    opened.unlink()
    opened.symlink_to("librt.so.1")
    assert is_stale(project, "the build changed")
    opened.unlink()
    opened.symlink_to("librt.so.0")
    assert project.judge().decision == "go"
    shutil.copy("librt.so.1", "librt.so.0")
    assert is_stale(project, "the build changed")


def test_an_installed_package_is_part_of_the_build(project):
    module = "lib/python3.12/site-packages/acme/__init__.py"
    project.write(module, "OFFSET = 0")
    project.devices(f", env: {{PYTHONPATH: '{(project.folder / module).parents[1]}'}}")
    project.backend("y += acme.OFFSET", start="import acme")
    assert project.sign_off().decision == "go"
    project.write(module, "OFFSET = 1")
    assert is_stale(project, "the build changed", "acme")


def test_a_file_that_is_edited_while_a_case_runs_is_not_taken_for_what_ran(project):
    project.write("rt/kernels/fast.py", "OFFSET = 0")
    edit = "os.system(f'echo OFFSET = 1 >{HERE}/kernels/fast.py')"
    find = "import importlib; fast = importlib.import_module('kernels' + '.fast')"
    project.backend("y += fast.OFFSET", start=find, load=edit)
    assert project.sign_off().decision != "go"


def test_samples_and_goldens_are_known_by_content(project):
    def save(name, value):
        (project.folder / "samples").mkdir(exist_ok=True)
        np.save(name, np.full((1, 16), value, "float32"))

    for name, value in {"samples/a.npy": 1, "b.npy": 2, "golden.npy": 5}.items():
        save(name, value)
    project.catalog(", samples: [samples, {input: b.npy, goldens: [golden.npy]}]")
    assert project.sign_off().decision == "go"
    for name, value in {"samples/a.npy": 1, "golden.npy": 5}.items():
        save(name, value + 1)
        assert is_stale(project, "the workload changed")
        save(name, value)
    assert project.judge().decision == "go"


def test_a_module_that_the_export_imports_is_part_of_the_artifact(project):
    onnx_file(project.folder, "(float[1, N] x) => (float[1, N] y) { y = Neg(x) }", "next.onnx")
    project.write("export.py", f"# {project.folder}{EXPORT}")
    project.write("parts/choice.py", "NAME = 'toy.onnx'")
    entry = "{exports: {onnx: {script: export.py}}, shapes: {x: [1, 16]}}"
    project.write("catalog.yaml", f"models:\n  toy: {entry}")
    assert project.sign_off().decision == "go"
    project.write("parts/choice.py", "NAME = 'next.onnx'")
    assert is_stale(project, "the artifact changed")


def test_the_device_the_scenario_and_the_checks_are_each_part_of_it(project, monkeypatch):
    assert project.sign_off().decision == "go"
    (project.folder / "python").symlink_to(sys.executable)
    for more, words in {
        ", env: {MODE: fast}": "its env",
        ", launcher: nice": "its launcher",
        f", python: '{project.folder}/python'": "its python",
    }.items():
        project.devices(more)
        assert is_stale(project, "the device changed", words)
    project.devices()

    with monkeypatch.context() as patch:
        identity = fingerprint.Connection.identity
        patch.setattr(fingerprint.Connection, "identity", lambda it: identity(it).but(unit="other"))
        assert is_stale(project, "the device changed (the unit)")
    with monkeypatch.context() as patch:
        patch.setattr(fingerprint, "_checks_digest", lambda: "stricter")
        assert is_stale(project, "the version of the checks")
    project.catalog(", tolerance: {relative: 0.0001}")
    assert is_stale(project, "the tolerances")
    project.catalog()
    assert project.judge().decision == "go"
    project.write("brief.yaml", "duration: 0\nscenarios: [{name: steady, checks: [], lanes: 2}]")
    assert is_stale(project, "the scenario changed")


@pytest.mark.parametrize(("checked", "enough"), [(40, False), (4000, True)])
def test_a_timed_pass_stands_for_every_sample_only_if_it_must_have_drawn_them(checked, enough):
    known = {"fingerprint": {"workload": {fingerprint.SAMPLE_COUNT: "50"}}}
    passed = records.result(metrics=records.metrics(checked=checked), **known)
    timed = passed.but(case=passed.case.but(scenario=passed.case.scenario.but(duration=1)))
    assert did_as_much(timed, records.case()) == enough


def test_a_pass_has_a_greatest_age(project):
    project.sign_off()
    (result,) = project.record.results
    old = result.but(ended=result.ended - timedelta(days=31))
    with Store().database.transaction() as connection:
        connection.execute(
            sa.update(results).values(ended=old.ended, document=old.model_dump_json())
        )
    assert is_stale(project, "longer ago than max_age")
    project.policy("max_age: 32d")
    assert project.judge().decision == "go"


@pytest.mark.parametrize(("defect", "decision"), [("", "not-enough-evidence"), ("y += 1", "no-go")])
def test_a_device_that_cannot_be_reached_is_unproven_and_keeps_its_failures(
    project, defect, decision
):
    project.backend(defect)
    project.sign_off()
    entry = f"{{transport: adb, adb_server: 'localfilesystem:{project.folder}/none', reconnect: 0}}"
    project.write("devices.yaml", f"devices: {{dut: {entry}}}")
    found = project.judge()
    assert (found.decision, len(found.lab_faults)) == (decision, 1)
