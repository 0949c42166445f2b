import json

import pytest

from harness.adapters.python import PythonBackend
from harness.campaigns.session import Settings
from harness.campaigns.signoff.campaign import signoff
from harness.core.errors import NotApplicableError, UsageError
from harness.core.signoff import Gate
from harness.report.manifest import verify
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


def test_what_is_missing_is_run_and_then_serves_that_build_alone(decide):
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
    ("more", "complaint"),
    [
        ("gates: {latency: {percentile: 99, under: 30}}", "needs a unit"),
        ("gates: {slowdown: 10}", "slowdown"),
        ("gates: {model_sise: 3MB}", 'Did you mean "model_size"'),
        ("waivers: [{gate: latency, reason: slow}]", 'add the key "expires"'),
    ],
)
def test_a_slip_in_a_policy_is_refused_with_its_line(decide, more, complaint):
    with pytest.raises(UsageError, match=f"policy.yaml:5: .*{complaint}"):
        decide(more)
