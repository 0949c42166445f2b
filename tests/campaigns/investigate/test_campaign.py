import json

from harness.campaigns.investigate.replay import repro
from harness.campaigns.session import Settings
from tests import toy

# Answers wrongly as soon as a second predictor has run in the process.
SHARED_STATE = """
Predictor.seen = getattr(Predictor, "seen", set()) | {id(self)}
y += len(Predictor.seen) - 1
"""


def test_a_defect_of_concurrency_is_named_shrunk_and_replayed(cli, tmp_path):
    (tmp_path / "suite.yaml").write_text("scenarios: [{name: busy, lanes: 3, checks: []}]")
    target = (*toy.model(tmp_path), *toy.backend(tmp_path, SHARED_STATE), "--threads", 2)
    stress = ("stress", "--device", "local", "--suite", "suite.yaml", "--duration", "0.1s")
    assert cli(*stress, *target).returncode == 1

    done = cli("investigate", "latest", "--out", "why", "--json")
    summary = json.loads(done.stdout)
    bearings = {each["factor"]: each["bearing"] for each in summary["factors"]}
    assert (done.returncode, summary["failure"]) == (1, "wrong-output")
    assert bearings.pop("concurrency") == "needed"
    assert set(bearings.values()) == {"ruled-out"}
    assert "Smallest case: {lanes: 2, duration: 0.1s}" in done.stderr

    again = repro(str(tmp_path / "why"), "smallest", Settings(out=tmp_path / "again"))
    assert again.run.conclusions == ("wrong-output showed again in 1 of 1 runs.",)
    toy.backend(tmp_path)
    fixed = cli("repro", "why", "smallest")
    assert (fixed.returncode, "The build is not the one" in fixed.stdout) == (0, True)
