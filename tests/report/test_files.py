import json
import math
from xml.etree import ElementTree

import pytest
from PIL import Image

from harness.core.case import Expectation
from harness.core.finding import Finding
from harness.core.workload import Reading
from harness.report.headline import reason
from tests.records import HOSTILE, lab_fault, metrics, record, result
from tests.report.writing import write_report

PROMISED = {
    *("id", "device", "emulated", "build", "converter", "model", "precision", "scenario"),
    *("golden_source", "status", "started", "ended", "attempts", "place_ran", "warnings"),
    *("inferences", "checked", "latency_ms", "findings"),
}
KNOWN = Expectation(reason="known")


def every_status(folder):
    return record(
        folder,
        result(scenario="a", emulated=True),
        result("wrong", scenario="b", metrics=metrics(max_error=math.nan)),
        result("refused", scenario="c", expect=KNOWN),
        result(scenario="d", expect=KNOWN),
        result("not-applicable", scenario="e"),
        lab_fault(scenario="f"),
    )


def hostile(folder):
    found = Finding(kind=HOSTILE, message=HOSTILE, evidence=[HOSTILE], advice=HOSTILE)
    reading = Reading(sample=HOSTILE, expected="a", got=HOSTILE)
    names = dict.fromkeys(("device", "model", "scenario", "build"), HOSTILE)
    it = result("wrong", **names, findings=[found], readings=[reading], logs=["javascript:x"])
    return record(folder, it, command=HOSTILE)


def test_every_case_has_every_promised_field_in_strict_json(tmp_path):
    write_report(every_status(tmp_path))
    summary = json.loads((tmp_path / "summary.json").read_text(), parse_constant=pytest.fail)
    assert (summary["schema"], summary["verdict"]) == (1, "fail")
    statuses = [case["status"] for case in summary["cases"]]
    assert statuses == ["pass", "fail", "xfail", "xpass", "skip", "error"]
    assert all(case.keys() >= PROMISED for case in summary["cases"])
    assert [case["latency_ms"]["p50"] for case in summary["cases"]] == [
        10,
        10,
        None,
        10,
        None,
        None,
    ]


def test_junit_keeps_failures_and_lab_faults_apart(tmp_path):
    write_report(every_status(tmp_path))
    (suite,) = ElementTree.parse(tmp_path / "junit.xml").getroot()
    counts = [suite.get(name) for name in ("tests", "failures", "errors", "skipped")]
    assert counts == ["6", "1", "1", "2"]
    assert suite.get("name") == "phone (emulated)"
    assert suite.find(".//failure").get("type") == "wrong-output"
    assert "E a log line" in suite.find(".//failure").text


@pytest.mark.parametrize(
    ("results", "fields", "words"),
    [
        ([result()], {"ended": None}, "killed"),
        ([result()], {"interrupted": True}, "interrupted"),
        ([result("not-applicable")], {}, "Nothing could run"),
        ([], {}, "Nothing could run"),
    ],
)
def test_a_run_without_a_verdict_is_not_green_in_junit(tmp_path, results, fields, words):
    write_report(record(tmp_path, *results, **fields))
    assert words in ElementTree.parse(tmp_path / "junit.xml").find(".//error").get("message")


def test_junit_spells_out_control_characters(tmp_path):
    write_report(hostile(tmp_path))
    failure = ElementTree.parse(tmp_path / "junit.xml").find(".//failure")
    assert "</script><img src=x onerror=alert(1)>]]>&\\x00\\x07" in failure.text


def test_a_pass_says_how_much_was_checked(tmp_path):
    def said(checked):
        return reason(record(tmp_path, result(metrics=metrics(checked=checked))))

    assert said(100).endswith("Every output of 100 inferences was checked.")
    assert said(40).endswith("Only 40 of 100 inferences were checked.")
    assert said(0).endswith("Outputs were not checked.")


def test_the_page_opens_with_the_verdict_and_fits_a_phone(tmp_path, visit):
    page = visit(write_report(every_status(tmp_path)))
    assert page.inner_text("main").split("\n")[0] == "Fail"
    assert page.inner_text(".reason") == (
        "1 of 6 cases failed on phone: wrong-output. 1 more failed as expected. "
        "The lab failed in 1 of 6 cases, on phone."
    )
    assert page.get_by_text("emulated").first.is_visible()
    assert page.locator(".case").first.locator(".chart").count() == 3
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_page_says_where_outputs_were_not_checked(tmp_path, visit):
    page = visit(write_report(record(tmp_path, result(metrics=metrics(checked=0)))))
    assert "not checked" in page.inner_text("table")


def test_text_from_devices_stays_text(tmp_path, visit):
    page = visit(write_report(hostile(tmp_path)))
    assert "<img src=x onerror=alert(1)>" in page.inner_text("pre")
    assert page.locator("img, script, a[href^=javascript]").count() == 0


def test_pictures_outlive_the_cache_that_they_came_from(tmp_path, visit):
    picture = tmp_path / "line.png"
    Image.new("L", (64, 16)).save(picture)
    reading = Reading(sample="line", expected="AB12", got="A812", picture=picture)
    it = record(tmp_path / "run", result("wrong", readings=[reading])).finished()
    picture.unlink()
    page = visit(write_report(it))
    assert page.evaluate("document.querySelector('.readings img').naturalWidth") == 64
    assert page.inner_text(".readings").split() == ["A812", "expected", "AB12"]
