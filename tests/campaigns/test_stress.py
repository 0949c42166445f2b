import json

import pytest

from harness.campaigns.suites import share_out
from harness.core.scenario import Scenario
from tests import toy
from tests.tiny_models import onnx_file

LOCAL = ("stress", "--device", "local")
BRIEF = ("--scenario", "steady", "--duration", "0.2s", "--json")
DEFAULT_SUITE = {
    "steady",
    "clones",
    "handoff",
    "shared",
    "load-storm",
    "churn",
    "shapes",
    "new-shapes",
    "threads",
    "first-calls",
    "life",
    "guarded",
}


def only_case(done):
    (case,) = json.loads(done.stdout)["cases"]
    return case


def kinds(case):
    return {finding["kind"] for finding in case["findings"]}


def test_the_default_suite_checks_every_output_and_writes_its_report(cli, tmp_path):
    done = cli(*LOCAL, "--model", "ocr_rec", "--duration", "1s", "--json")
    assert done.returncode == 0, done.stderr
    summary = json.loads(done.stdout)
    cases = {case["scenario"]: case for case in summary["cases"]}
    assert cases.keys() == DEFAULT_SUITE
    assert cases.pop("shared")["status"] == "skip"
    for name, case in cases.items():
        assert case["status"] == "pass"
        if name in ("new-shapes", "guarded"):  # a new shape has no golden
            assert 0 < case["checked"] <= case["inferences"]
        else:
            assert case["checked"] == case["inferences"] > 0
        assert case["golden_source"].startswith("onnxruntime@")
    (folder,) = (tmp_path / "reports").iterdir()
    assert json.loads((folder / "summary.json").read_text()) == summary
    assert str(folder / "index.html") in done.stderr
    assert (folder / "junit.xml").exists()


def test_a_model_of_one_shape_skips_new_shapes_and_is_still_guarded(in_process, tmp_path):
    model = onnx_file(tmp_path, "(float[1, 8] x) => (float[1, 8] y) { y = Relu(x) }")
    scenarios = ("--scenario", "new-shapes", "--scenario", "guarded")
    done = in_process(*LOCAL, "--model", model, *scenarios, "--duration", "0.1s", "--json")
    skipped, guarded = json.loads(done.stdout)["cases"]
    assert (skipped["status"], guarded["status"]) == ("skip", "pass")
    assert "only a few shapes" in skipped["reason"]
    assert guarded["checked"] == guarded["inferences"]


@pytest.mark.parametrize("device", ["pixel8", "arm64-board", "armv7-board"])
def test_the_lab_s_devices_run_the_recogniser_and_are_marked_emulated(in_process, lab, device):
    model = ("--model", "ocr_rec", "--input-shape", "x=1,3,48,96")  # qemu is slow
    done = in_process("stress", "--device", device, *model, "--lanes", "2", *BRIEF)
    assert done.returncode == 0, done.stderr
    case = only_case(done)
    assert case["emulated"]
    assert case["checked"] == case["inferences"] > 0


@pytest.mark.parametrize(
    ("defect", "kind"),
    [
        ("y[0, 3] += 0.5", "wrong-output"),
        ("y[0, 0] = float('nan')", "wrong-output"),
        ("os.kill(os.getpid(), signal.SIGSEGV)", "native-crash"),
    ],
)
def test_a_faulty_runtime_exits_1_and_is_named(in_process, tmp_path, defect, kind):
    done = in_process(*LOCAL, *toy.model(tmp_path), *toy.backend(tmp_path, defect), *BRIEF)
    assert done.returncode == 1
    assert kinds(only_case(done)) == {kind}


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--device locl --model ocr_rec", 'Did you mean "local"'),
        ("--device local --model ocr_rek", 'Did you mean "ocr_rec"'),
        ("--device local --model ocr_rec --build intre", 'Did you mean "intree"'),
        ("--device local --model ocr_rec --build intree@9.9", "neither a released version"),
        ("--device local --model ocr_rec --scenario stedy", 'Did you mean "steady"'),
        ("--device local --model ocr_rec --suite falts", 'Did you mean "faults"'),
        ("--device local --model ocr_rec --precision fp23", 'Did you mean "fp32"'),
        ("--device local --model ocr_rec --input-shape 1,3,48,64", "x=1,3,48,320"),
        ("--device local --model ocr_rec --duration soon", "like 30s"),
        ("--device local --model ocr_rec --out /proc/run", "Choose another with --out"),
        ("--device local --model ocr_rec --suite nightly", "run it with `harness matrix`"),
        ("--device local", "--model is missing"),
    ],
)
def test_a_mistake_exits_2_with_the_cure_and_runs_nothing(in_process, tmp_path, flags, said):
    done = in_process("stress", *flags.split())
    assert done.returncode == 2
    assert said in done.stderr
    assert not (tmp_path / "reports").exists()


def test_a_web_page_under_a_model_s_name_is_called_one(in_process, tmp_path):
    (tmp_path / "shipped.nb").write_text("<!DOCTYPE html>")
    done = in_process(*LOCAL, "--model", "shipped.nb")
    assert done.returncode == 2
    assert "shipped.nb: the file is a web page" in done.stderr


def test_a_converted_file_does_not_pass_for_another_precision(in_process, tmp_path):
    in_process("opt", f"--model_file={toy.model(tmp_path)[1]}", "--optimize_out=shipped")
    done = in_process(*LOCAL, "--model", "shipped.nb", "--precision", "int8-weights", *BRIEF)
    assert done.returncode == 2
    assert "shipped.nb is converted already, as fp32" in done.stderr


def test_a_reused_folder_loses_its_old_verdict_before_the_first_case(in_process, tmp_path):
    old, run = tmp_path / "out/junit.xml", (*LOCAL, *toy.model(tmp_path), *BRIEF, "--out", "out")
    in_process(*run, *toy.backend(tmp_path))
    assert old.exists()
    backend = toy.backend(tmp_path, f"assert not os.path.exists({str(old)!r})")
    assert in_process(*run, *backend).returncode == 0


def test_a_file_with_no_golden_must_still_give_outputs(in_process, tmp_path):
    (tmp_path / "opaque.bin").write_bytes(bytes(range(9, 99)))
    model = ("--model", "opaque.bin", "--input-shape", "x=1,4")
    done = in_process(*LOCAL, *model, *toy.backend(tmp_path, "return []"), *BRIEF)
    assert (done.returncode, kinds(only_case(done))) == (1, {"wrong-output"})


def test_the_terminal_shows_a_finding_s_evidence(in_process, tmp_path):
    backend = toy.backend(tmp_path, "print('last words'); os._exit(7)")
    assert "| last words" in in_process(*LOCAL, *toy.model(tmp_path), *backend, *BRIEF).stderr


def test_a_lab_fault_exits_3_unless_the_runtime_failed_too(in_process, tmp_path):
    (tmp_path / "devices.yaml").write_text(
        "devices: {broken: {transport: local, workdir: /proc/no-such-folder}}"
    )
    flags = ("--device", "broken", *toy.model(tmp_path), *BRIEF)
    sound = in_process(*LOCAL, *flags, *toy.backend(tmp_path))
    assert sound.returncode == 3
    statuses = {case["device"]: case["status"] for case in json.loads(sound.stdout)["cases"]}
    assert statuses == {"local": "pass", "broken": "error"}
    assert in_process(*LOCAL, *flags, *toy.backend(tmp_path, "y += 1")).returncode == 1


def test_a_run_in_which_nothing_applies_is_no_pass(in_process, tmp_path):
    flags = ("--scenario", "clones", "--duration", "0.1s", "--json")
    done = in_process(*LOCAL, *toy.model(tmp_path), *toy.backend(tmp_path), *flags)
    assert done.returncode == 3
    assert only_case(done)["status"] == "skip"


def test_the_duration_goes_to_the_scenarios_that_can_use_it():
    scenarios = [
        Scenario(name="one"),
        Scenario(name="three", share=3),
        Scenario(name="unable", predictor="clone"),
        Scenario(name="soak", duration="1h"),
    ]
    assert [each.duration for each in share_out(8, scenarios, frozenset())] == [2, 6, 0, 3600]
