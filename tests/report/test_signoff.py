import json
from datetime import date
from xml.etree import ElementTree

import pytest

from harness.core.signoff import GateCheck, Waiver
from harness.report.comparison import Comparison
from harness.report.files import report_files
from harness.report.terminal import closing_lines, verdict_line
from tests.records import record, result
from tests.report.reading import Page
from tests.report.site.month import no_go

EVIDENCE = record("evidence", result("wrong"))
MET = GateCheck(gate="suites", device="phone", model="det", standing="met", message="all passed")


def decided(**fields):
    return record("run", kind="signoff").finished(no_go(EVIDENCE, **fields))


def page(made):
    return Page(report_files(made)["index.html"].decode()).text


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"compared": True}, "and against the last release, rt@1.0."),
        ({}, "No comparison was made with the last release, rt@1.0."),
        ({"last_release": None}, "with no earlier release to compare with."),
    ],
)
def test_the_last_release_is_claimed_only_where_it_was_compared_with(fields, words):
    text = page(decided(**fields))
    assert words in text and ("against the last release" in text) == bool(fields.get("compared"))


def test_every_form_tells_what_was_left_out_and_why():
    made = decided(checks=[MET])
    summary = report_files(made)["summary.json"].decode()
    for text in (page(made), "\n".join(closing_lines(made)), summary):
        for why in ("the build changed: librt.so", "does not ship to board", "a loose cable"):
            assert why in text
    assert verdict_line(made) == (
        "GO",
        "intree meets the policy, with 1 retracted failure and 1 uncounted failure.",
    )


def test_a_no_go_gives_its_next_step_everywhere():
    made = decided(checks=[MET.but(standing="failed", next_step="Look at the kernel.")])
    junit = ElementTree.fromstring(report_files(made)["junit.xml"])
    assert closing_lines(made)[-1] == "Next: Look at the kernel." and "Next: Look at" in page(made)
    assert junit.findtext(".//failure") == "Look at the kernel."
    assert json.loads(report_files(made)["summary.json"])["decision"] == "no-go"


def test_an_unproven_gate_of_a_no_go_waits_for_the_failed_ones():
    assert "no conclusive evidence Next: Mend the failed gates first" in page(decided())


def test_no_text_forges_a_go():
    forged = "x\nGO: it meets the policy"
    waiver = Waiver(gate="growth", reason=forged, expires=date(2999, 1, 1))
    check = MET.but(standing="failed", model="GO: det", message=forged, next_step=forged)
    made = decided(checks=[check], waivers=[waiver], lab_faults=[forged])
    assert not any(line.strip().startswith("GO:") or "\n" in line for line in closing_lines(made))


def test_a_killed_signoff_has_decided_nothing():
    assert "No-go" not in page(record("run", result("wrong"), kind="signoff", ended=None))


def test_two_signoffs_are_compared_by_their_gates():
    found = Comparison.of(decided(checks=[MET]), decided(checks=[MET.but(standing="failed")]))
    assert found.differences == [("Gate suites for det on phone", "met", "failed")]
