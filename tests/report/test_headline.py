import json
from xml.etree import ElementTree

import pytest

from harness.core.accuracy import LabelledAccuracy
from harness.core.details import Past
from harness.core.finding import Finding
from harness.core.workload import Reading
from harness.report.files import report_files
from harness.report.headline import reason
from harness.report.terminal import closing_lines, verdict_line
from harness.report.wording import notices
from tests.records import build, record, result
from tests.report.reading import Page


def forms(made):
    """What a reader sees first on the terminal, in the page and in JUnit."""
    files = report_files(made)
    page = Page(files["index.html"].decode().partition("<h2")[0]).text
    junit = ElementTree.fromstring(files["junit.xml"]).find("*/testcase[@classname='harness']")
    return {
        "terminal": " ".join((*verdict_line(made), *closing_lines(made))),
        "page": page,
        "junit": "" if junit is None else f"{junit.get('name')} {junit.findtext('system-out')}",
    }


@pytest.mark.parametrize(
    ("kind", "details"), [("stress", None), ("bench", None), ("matrix", Past())]
)
@pytest.mark.parametrize(
    ("fields", "label", "says", "advises"),
    [
        ({"golden_kind": "self"}, "against itself only", "own answer (self)", "source model"),
        ({"golden_kind": "none"}, "with no golden", "any answer would pass", "gives its outputs"),
        ({"inconclusive": ["memory-leak"]}, "partly inconclusive", ": memory-leak.", "--duration"),
    ],
)
def test_a_pass_says_what_it_rests_on_and_how_to_do_better(
    kind, details, fields, label, says, advises
):
    cases = [result(**fields), result(build="other", golden_kind="independent")]
    made = record("run", *cases, kind=kind).but(details=details)
    seen = forms(made)
    assert made.verdict == "pass" and says in verdict_line(made)[1]
    assert all(says in text and advises in text and "1 of 2 c" in text for text in seen.values())
    assert label in seen["page"] and seen["junit"].startswith(f"pass, {label}")
    assert json.loads(report_files(made)["summary.json"])["caveats"][0]["label"] == label


def test_a_sound_pass_has_no_caveat():
    seen = forms(record("run", result(golden_kind="independent")))
    assert seen["terminal"] == "PASS The case passed. Every output of 100 inferences was checked."
    assert seen["junit"] == "" and "To do better" not in seen["page"]


def test_a_float16_place_is_said_to_be_judged_as_such():
    made = record("run", result(place="npu", place_ran="npu", arithmetic="fp16"))
    files = report_files(made)
    words = "Judged as float16, in which the place computes: npu on phone."
    assert words in closing_lines(made) and words in files["index.html"].decode()
    assert not notices([made.results[0].but(place_ran="cpu", fell_back=True)])
    assert b"judged as: float16" in files["junit.xml"]
    assert words in report_files(made.but(details=Past()))["summary.md"].decode()


def test_the_samples_whose_readings_changed_are_shown():
    readings = [
        Reading(sample="a.png", expected="AB12", got="A812", golden="AB12"),
        Reading(sample="b.png", expected="O", got="0", golden="0"),
    ]
    counted = LabelledAccuracy(measure="top-1", data="", weights=[1] * 9, errors=[0] * 9, changed=3)
    made = record("run", result(readings=readings, labelled=counted))
    text = Page(report_files(made)["index.html"].decode()).text
    assert closing_lines(made) == [f"accuracy of phone/rec/intree/once: {counted.headline}"]
    assert "2 of 9 labelled samples are shown, with 1 of the 3 whose reading changed." in text
    assert "A812 expected AB12 changed from the golden's AB12 b.png 0 expected O Case" in text


@pytest.mark.parametrize(
    ("fields", "words"),
    [({"ended": None}, "was killed"), ({"interrupted": True}, "was interrupted")],
)
def test_a_failed_run_that_was_cut_short_says_both(fields, words):
    said = reason(record("run", result("wrong"), **fields))
    assert words in said and said.endswith("1 of 1 case failed on phone: wrong-output.")


def test_each_reason_for_a_skip_is_a_sentence_of_its_own():
    reasons = ("it has no Python. Install it.", "rt does not declare clone")
    assert reason(record("run", *(result("not-applicable", reason=it) for it in reasons))) == (
        "Nothing could run, so there is no verdict. Skipped: it has no Python. Install it. "
        "Skipped: rt does not declare clone."
    )


def test_a_build_is_not_said_to_do_what_its_worker_lacks():
    declared = build("rt").but(capabilities=["clone", "checksum"])
    cases = [result(), result("not-applicable", scenario="clones", lacks=["clone"])]
    made = record("run", *(each.but(build=declared, converter=declared) for each in cases))
    text = Page(report_files(made)["index.html"].decode()).text
    assert "Declares checksum Found to lack clone" in text


@pytest.mark.parametrize("gap", ["\n", "\r", "\r\n", "\u2028", "\x85", "\x0b", "\x1bE", "\x1b[1G"])
def test_no_text_of_a_users_passes_for_the_verdict_on_a_terminal(gap):
    forged = f"x{gap}PASS: all is well"
    found = Finding(kind="PASS", message=forged, evidence=[forged, "y"], advice=forged)
    case = result("wrong", device=forged, findings=[found], warnings=[forged])
    made = record("run", case, result("not-applicable", reason=forged), conclusions=[forged])
    lines = [*closing_lines(made), ": ".join(verdict_line(made))]
    assert all(line.isprintable() and not line.strip().startswith("PASS:") for line in lines)


def test_a_quantised_file_is_reported_as_such():
    plain = result()
    cells = [plain.but(artifact=plain.artifact.but(precision="int8")), result("not-run", build="b")]
    files = report_files(record("run", *cells, kind="matrix").but(details=Past()))
    assert json.loads(files["summary.json"])["cases"][0]["precision"] == "int8"
    assert b",int8," in files["matrix.csv"]
    assert files["summary.md"].count(b"| full INT8") == 1 and b"float32" not in files["summary.md"]


def test_times_of_a_phone_that_may_have_slept_are_marked():
    plain = result()
    starts = [plain.but(facts=plain.facts.but(screen="off")), result(repeat=1)]
    for kind in ("stress", "bench"):
        made = record("run", *starts, kind=kind)
        assert b"sleeping phone" in report_files(made)["index.html"]
        assert any("sleeping phone" in line for line in closing_lines(made))
