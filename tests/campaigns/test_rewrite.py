import json
import shutil

import pytest

import harness
from harness.campaigns.rewrite import rewrite
from harness.core.details import Experiment, Investigation, OperatorTime, Past, Profiles
from harness.core.errors import UsageError
from harness.report.files import report_files
from harness.store.results import Store
from tests.records import result, stored
from tests.report.site import month
from tests.report.writing import write_report


def test_a_killed_run_is_listed_and_reported_without_a_verdict(in_process, tmp_path):
    killed = stored(Store(), tmp_path / "run", result(emulated=True), ended=None)
    row = in_process("runs").stdout.splitlines()[1]
    assert row.startswith(killed.run.id) and "error    1 passed (emulated) (unfinished)" in row
    assert in_process("report", killed.run.id[:-2]).stdout == f"{tmp_path / 'run/index.html'}\n"
    assert json.loads((tmp_path / "run/summary.json").read_text())["verdict"] == "error"


def test_a_folder_is_enough(tmp_path, home):
    stored(Store(), tmp_path / "run", result("wrong"))
    moved = shutil.move(tmp_path / "run", tmp_path / "moved")
    shutil.rmtree(home)
    assert "1 of 1 case failed" in rewrite(str(moved)).read_text()


def test_a_killed_matrix_is_compared_with_the_night_before(tmp_path):
    stored(Store(), tmp_path / "1", result(), kind="matrix")
    stored(Store(), tmp_path / "2", result("wrong"), kind="matrix", ended=None)
    assert "1 newly broken" in rewrite("latest").read_text()


def test_a_later_run_in_the_same_folder_keeps_its_report(tmp_path):
    first = stored(Store(), tmp_path, result())
    stored(Store(), tmp_path, result("wrong"))
    with pytest.raises(UsageError, match="--out"):
        rewrite(first.run.id)
    assert rewrite(first.run.id, tmp_path / "elsewhere").is_file()


def finished(folder, kind):
    """A stored run of that kind, with its report."""
    results = [month.wrong_mask(folder), result(scenario="other", device="a")]
    made = stored(store := Store(), folder, *results, kind=kind, ended=None)
    details = {
        "matrix": Past(baseline=made.run, compared=1),
        "bench": Profiles(
            operators={results[1].case.id: [OperatorTime(name="conv", nodes=1, ms=1, share=1)]}
        ),
        "investigate": Investigation(
            failure="wrong-output",
            experiments=[Experiment(factor="lanes", bearing="needed", message="it passes")],
        ),
        "signoff": month.no_go(made),
    }
    made = made.finished(details.get(kind), ["A conclusion."])
    store.finish(made)
    write_report(made)
    return made


def contents(folder, names):
    return {name: (folder / name).read_bytes() for name in names}


@pytest.mark.parametrize("kind", ["stress", "matrix", "bench", "investigate", "signoff"])
def test_every_kind_is_written_again_the_same_and_the_api_agrees(tmp_path, kind):
    made = finished(tmp_path / "run", kind)
    written = contents(made.run.folder, [*report_files(made), *made.results[0].logs])
    assert contents(rewrite(made.run.id, tmp_path / "again").parent, written) == written
    summary = json.loads(written["summary.json"])
    moved = shutil.move(made.run.folder, tmp_path / "moved")
    for name in (made.run.id, moved, tmp_path / "again"):
        assert harness.results(name).summary == summary

    alone = rewrite(made.run.id, tmp_path / "alone")  # from the database
    assert contents(alone.parent, ["summary.json", "junit.xml"]).items() <= written.items()
    assert "worker-0.log" not in alone.read_text()


def test_a_finished_signoff_is_written_only_elsewhere(tmp_path):
    page = finished(tmp_path, "signoff").run.folder / "index.html"
    page.write_text("as signed")
    assert rewrite("latest").read_text() == "as signed"
    page.unlink()
    with pytest.raises(UsageError, match="--out"):
        rewrite("latest")


def test_two_runs_are_compared_on_the_terminal(in_process, tmp_path):
    good = stored(Store(), tmp_path / "a", result(build="rt@1"), result("crashed", scenario="x"))
    stored(Store(), tmp_path / "b", result("wrong", build="rt@2"), result(scenario="x"))
    done = in_process("compare", good.run.id, tmp_path / "b")
    lines = [" ".join(line.split()) for line in done.stdout.replace("\u2192", "to").splitlines()]
    assert "phone/rec/rt@2/once works to answered wrongly (wrong-output)" in lines
    assert any(line.startswith("Build rt@1, ") and "to rt@2, " in line for line in lines)
    assert (done.returncode, lines[-1]) == (0, "Of 2 cases in either run: 1 broke; 1 mended.")
    cases = json.loads(in_process("compare", "latest", good.run.id, "--json").stdout)["cases"]
    assert [(each["change"], each["b"]["outcome"]) for each in cases] == [
        ("broke", "crashed"),
        ("mended", "works"),
    ]
    assert in_process("compare", "latest", "nothing").returncode == 2
