import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest

from harness.adapters.python.adapter import PythonBackend
from harness.campaigns.session import Settings
from harness.campaigns.signoff.campaign import signoff
from harness.campaigns.signoff.gates import failure_rate
from harness.core.errors import NotApplicableError, UsageError
from harness.core.signoff import Gate
from harness.report.manifest import Attestation, verify, write_manifest
from harness.store.results import Store
from tests import toy

POLICY = """
devices: local
models: [{name: toy.onnx, shapes: {x: [1, 16]}}]
suites: brief.yaml
"""


@pytest.fixture
def decide(tmp_path):
    toy.model(tmp_path)
    (tmp_path / "brief.yaml").write_text("duration: 0.1s\nscenarios: [{name: steady, checks: []}]")

    def run(more="", defect="", **options):
        (tmp_path / "policy.yaml").write_text(POLICY + more)
        spec = toy.backend(tmp_path, defect)[1]
        settings = Settings(out=tmp_path / "out")
        return signoff(spec, settings, policy=tmp_path / "policy.yaml", **options)

    return run


def test_an_empty_store_gives_no_go_ahead_with_the_shipped_policy(cli):
    done = cli("signoff", "--build", "intree", "--no-run", "--json")
    summary = json.loads(done.stdout)
    assert (done.returncode, summary["decision"]) == (3, "not-enough-evidence")
    assert {check["gate"] for check in summary["checks"]} == set(Gate) - {Gate.ACCURACY}


def test_waiving_every_gate_does_not_release_an_untested_build(decide, tmp_path):
    waivers = [{"gate": gate, "reason": "hurry", "expires": "2999-01-01"} for gate in Gate]
    outcome = decide(f"waivers: {json.dumps(waivers)}", run_missing=False)
    assert outcome.details.decision == "not-enough-evidence"
    assert 'errors="1"' in (tmp_path / "out/junit.xml").read_text()


def test_a_scenario_of_several_models_runs_with_them_all(decide, tmp_path):
    mixed = {"name": "mixed", "models": [str(tmp_path / "toy.onnx")], "checks": []}
    (tmp_path / "brief.yaml").write_text(json.dumps({"duration": 0, "scenarios": [mixed]}))
    (result,) = decide().results
    assert result.metrics.loads == 2


def test_what_is_missing_is_run_and_then_serves_that_build_alone(decide, monkeypatch):
    monkeypatch.setitem(failure_rate.__globals__, "_FIRST_TRY", 0.5)
    gates = "gates: {failure_rate: {per_inference: 50%, per_load: 70%, per_process: 96%}}"
    first = decide(gates)
    assert first.details.decision == "go"
    assert [result.case.scenario.name for result in first.results] == ["steady", "loads"]
    assert decide(gates, run_missing=False).details.decision == "go"
    assert decide(gates, "y = y + 0", run_missing=False).details.decision == "not-enough-evidence"


def test_a_skip_for_what_the_device_once_lacked_does_not_excuse_the_case(decide, monkeypatch):
    def refuse(*_):
        raise NotApplicableError("it has no Python")

    with monkeypatch.context() as patch:
        patch.setattr(PythonBackend, "worker", refuse)
        assert "it has no Python" in decide().details.checks[0].message
    assert [result.status for result in decide().results] == ["pass"]


def test_a_new_failure_is_a_regression_and_gives_no_go(decide, tmp_path):
    (tmp_path / "old").mkdir()
    outcome = decide(defect="y += 1", last_release=toy.backend(tmp_path / "old")[1])
    assert outcome.details.decision == "no-go"
    assert [check.gate for check in outcome.details.checks if check.blocks] == [
        "suites",
        "regression",
    ]


def test_a_waiver_holds_until_it_expires_and_is_printed(decide, tmp_path):
    more = "gates: {model_size: 1B}\nwaivers: [{gate: model_size, reason: <agreed>, expires: %s}]"
    assert decide(more % "2999-01-01").details.decision == "go"
    assert "&lt;agreed&gt;" in (tmp_path / "out/index.html").read_text()
    assert decide(more % "2001-01-01").details.decision == "no-go"


def test_the_stored_run_has_the_decision_as_its_verdict_though_its_cases_passed(decide):
    decide("gates: {model_size: 1B}")
    record = Store().record("latest")
    assert ({result.status for result in record.results}, record.verdict) == ({"pass"}, "fail")


def test_the_manifest_shows_any_change_to_the_report(decide, cli, tmp_path):
    build = decide(run_missing=False).details.build
    out = tmp_path / "out"
    manifest = out / "manifest.json"
    assert verify(manifest, build.sha256) == []
    assert "its hash differs" in verify(manifest, "another build's")[0]
    manifest.write_text(manifest.read_text().replace("not-enough-evidence", "go"))
    assert verify(manifest) == ["manifest.json does not say what summary.json says"]
    (out / "index.html").write_text("Go")
    (out / "policy.yaml").unlink()
    done = cli("signoff", "--verify", out, "--json")
    assert done.returncode == 1
    assert json.loads(done.stdout)["problems"] == [
        "index.html has changed",
        "policy.yaml is missing",
    ]


@pytest.mark.parametrize(
    "add",
    [
        lambda out: (out / "__pycache__").mkdir() or (out / "__pycache__/new").touch(),
        lambda out: (out / ".new").touch(),
        lambda out: (out / "new").mkdir(),
        lambda out: (out / "new").symlink_to("nowhere"),
        lambda out: (out / "new").symlink_to(out.parent),
        lambda out: os.mkfifo(out / "new"),
        lambda out: (out / os.fsdecode(b"new\xff")).touch(),
    ],
)
def test_the_manifest_shows_whatever_was_added(tmp_path, add):
    claims = {"decision": "go", "build": "b", "build_sha256": "0", "artifacts": {}}
    (tmp_path / "summary.json").write_text(json.dumps(claims))
    write_manifest(tmp_path, Attestation(**claims))
    assert verify(tmp_path / "manifest.json") == []
    add(tmp_path)
    (problem,) = verify(tmp_path / "manifest.json")
    assert "new" in problem and problem.endswith("was added")


def test_verify_exits_with_0_only_for_an_intact_go_of_that_very_build(project, in_process):
    project.write("rt/offset.txt", "0")
    project.backend(start="open(HERE + '/offset.txt').read()")
    verifying = ["signoff", "--verify", "out", "--build", project.spec]
    project.judge(out=Path("out"))
    assert in_process(*verifying).returncode == 3
    project.policy("gates: {model_size: 1B}")
    project.sign_off(out=Path("out"))
    done = in_process(*verifying)
    assert (done.returncode, "INTACT: the decision was no-go" in done.stdout) == (1, True)
    project.policy("")
    project.judge(out=Path("out"))
    assert in_process(*verifying).returncode == 0
    project.write("rt/offset.txt", "1")
    done = in_process(*verifying)
    assert (done.returncode, "offset.txt differs" in done.stdout) == (1, True)


def test_a_line_break_in_a_waiver_forges_no_decision(project, in_process):
    waiver = {"gate": "latency", "reason": "ok\nGO: fine\u2028GO: yes", "expires": "2999-01-01"}
    project.policy(f"build: {project.spec}\nwaivers: [{json.dumps(waiver)}]")
    done = in_process("signoff", "--policy", "policy.yaml", "--no-run")
    assert (done.returncode, "GO: fine" in done.stdout) == (3, True)
    assert not any(line.lstrip().startswith("GO:") for line in done.stdout.splitlines())


@pytest.mark.parametrize(
    ("broken", "decision", "standing"),
    [
        ({"start": "raise RuntimeError('no licence')"}, "not-enough-evidence", "unproven"),
        ({"load": "raise ValueError('unsupported operator Mul')"}, "go", "warning"),
    ],
)
def test_a_last_release_that_cannot_start_is_no_comparison(project, broken, decision, standing):
    project.policy(
        f"last_release: {project.backend(**broken, folder='old')}\ngates: {{slowdown: 9%}}"
    )
    found = project.sign_off()
    states = [check.standing for check in found.checks if check.gate in ("regression", "slowdown")]
    assert (found.decision, states, found.compared) == (decision, [standing] * 2, False)


def test_a_matrix_with_no_cell_for_the_runtime_has_the_builds_own_run(project):
    project.backend("y += 1")
    project.write("brief.yaml", "matrix: {model: ocr_rec, converter: intree@0.4, runtime: intree}")
    assert project.sign_off().decision == "no-go"
    project.backend()
    found = project.sign_off()
    assert (found.decision, "the build's own cell" in found.checks[0].message) == ("go", True)


def test_an_artifact_that_was_only_compared_with_itself_needs_a_cure(project):
    project.write("model.bin", "opaque")
    entry = "models:\n  toy: {source: model.bin, shapes: {x: [1, 16]}%s}"
    project.write("catalog.yaml", entry % "")
    assert project.sign_off().decision == "not-enough-evidence"
    project.policy("waivers: [{gate: suites, kinds: self-golden, reason: x, expires: 2999-01-01}]")
    assert project.judge().decision == "go"
    project.policy("")
    np.save("x.npy", np.ones((1, 16), "float32"))
    np.save("y.npy", np.full((1, 16), 3, "float32"))
    project.write("catalog.yaml", entry % ", samples: [{input: x.npy, goldens: [y.npy]}]")
    assert project.sign_off().decision == "go"


def test_labels_vouch_for_an_artifact_and_feed_the_accuracy_gate(project):
    project.write("val/labels.txt", "".join(f"{n}.npy {n if n else 5}\n" for n in range(10)))
    for n in range(10):
        np.save(f"val/{n}.npy", np.eye(16, dtype="float32")[n : n + 1])
    project.write("model.bin", "opaque")
    entry = "{source: model.bin, shapes: {x: [1, 16]}, task: classification, samples: [val]}"
    project.write("catalog.yaml", f"models:\n  toy: {entry}")
    old = project.backend("y = y + 0", folder="old")
    project.policy(f"last_release: {old}\ngates: {{accuracy: {{at_least: 90%, max_drop: 30%}}}}")
    found = project.sign_off()
    floor, drop = (check.message for check in found.checks if check.gate == "accuracy")
    assert (found.decision, found.compared) == ("go", True)
    assert "top-1 is 90% on 10 samples" in floor and "a drop of 0.00% (-27.06% to 27.06%" in drop
    project.policy("gates: {accuracy: {at_least: 91%}}")
    assert project.judge().decision == "no-go"
    project.write("val/labels.txt", "".join(f"{n}.npy {n}\n" for n in range(10)))
    assert "the workload changed" in project.judge().not_reused[0].why


def test_the_memory_of_a_command_is_its_programs(project):
    program = f"#!{sys.executable}\ntouched = b'x' * (200 << 20)\n"
    project.write("tool/run", program).chmod(0o755)
    project.write("tool/build.yaml", "command: [run]")
    project.policy("gates: {peak_memory: 20MB}")
    (check,) = (it for it in project.sign_off("command:tool").checks if it.gate == "peak_memory")
    assert check.standing in ("failed", "unproven")


@pytest.mark.parametrize(
    ("more", "complaint"),
    [
        ("gates: {peak_memory: }", '"peak_memory" is empty'),
        ("gates:", '"gates" is empty'),
        ("last_release: ~", '"last_release" is empty'),
        ("gates: {peak_memory: 0MB}", "peak_memory"),
        ("gates: {accuracy: {}}", "at_least"),
        ("max_age: 30", "needs a unit"),
        ("gates: {latency: {percentile: 99, under: 30}}", "needs a unit"),
        ("gates: {slowdown: 10}", "slowdown"),
        ("gates: {model_sise: 3MB}", 'Did you mean "model_size"'),
        ("waivers: [{gate: latency, reason: slow}]", 'add the key "expires"'),
    ],
)
def test_a_slip_in_a_policy_is_refused_with_its_line(decide, more, complaint):
    with pytest.raises(UsageError, match=f"policy.yaml:5: .*{complaint}"):
        decide(more)
