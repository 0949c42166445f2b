import json

import pytest

import harness
from harness.config.catalog import load_catalog
from harness.config.devices import load_devices
from harness.config.matrix import MatrixSuite
from harness.config.policy import Policy
from harness.config.reader import read
from harness.core.scenario import Suite
from harness.store.results import Store

RUNS = ["stress-pass", "stress", "matrix", "bench", "investigate", "signoff"]


def lost(old, new, place=""):
    """Where `new` lacks or has changed something of `old`. It may have gained keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [it for key in old for it in lost(old[key], new.get(key, ...), f"{place}.{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        if all(isinstance(each, str) for each in old) and place.endswith("capabilities"):
            old, new = sorted(old), sorted(new)
        return [it for pair in zip(old, new, strict=True) for it in lost(*pair, f"{place}[]")]
    return [] if old == new else [f"{place}: {old!r} became {new!r}"]


@pytest.mark.parametrize("name", RUNS)
def test_a_run_opens_whole_from_its_folder_and_from_the_database(released, name):
    folder = released / "runs" / name
    written = [json.loads(line) for line in (folder / "results.jsonl").read_text().splitlines()]
    run = json.loads((folder / "run.json").read_text())["run"]
    assert written
    for record in (Store().record(str(folder)), Store().record(run["id"])):
        opened = record.model_dump(mode="json")
        assert lost(written, opened["results"]) == []
        assert lost(run, {**opened["run"], "folder": run["folder"]}) == []


@pytest.mark.parametrize("name", RUNS)
def test_the_api_gives_a_runs_verdict_and_cases_as_they_were(released, name):
    folder = released / "runs" / name
    was, now = json.loads((folder / "summary.json").read_text()), harness.results(str(folder))
    assert now.verdict == was["verdict"]
    assert lost(was["cases"], now.summary["cases"]) == []


@pytest.mark.parametrize("name", ["stress", "matrix", "bench"])
def test_a_report_is_written_again(released, in_process, name):
    assert in_process("report", f"runs/{name}", "--out", "again").returncode == 0
    assert "python:" in (released / "again/index.html").read_text()


def test_a_signoff_still_verifies_after_a_request_for_its_report(released, in_process):
    in_process("report", "runs/signoff")
    done = in_process("signoff", "--verify", "runs/signoff", "--build", "python:good.py")
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "INTACT: the decision was go")


def test_its_failures_count_and_its_passes_are_run_again(released, in_process):
    def sign_off(build, *more):
        done = in_process("signoff", "--build", build, "--policy", "policy.yaml", "--json", *more)
        return json.loads(done.stdout)

    assert sign_off("python:wrong.py", "--no-run")["decision"] == "no-go"
    earlier = sign_off("python:good.py", "--no-run")
    assert earlier["decision"] == "not-enough-evidence"
    assert "no fingerprint" in earlier["checks"][0]["message"]
    assert sign_off("python:good.py")["decision"] == "go"


def test_the_files_of_init_are_read(released):
    starter = released / "starter"
    assert "local" in load_devices(starter / "devices.yaml")
    assert load_catalog(starter / "suites/catalog.yaml").model("ocr_rec")
    assert read(starter / "suites/stress.yaml", Suite).scenarios[0].name == "steady"
    assert read(starter / "suites/nightly.yaml", MatrixSuite).expect
    assert read(starter / "suites/release.yaml", Policy).gates.peak_memory == 200_000_000
