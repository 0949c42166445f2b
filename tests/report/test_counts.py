"""Each count on a page, against the record that it came from."""

import json
import re
from collections import Counter
from xml.etree import ElementTree

from hypothesis import given, settings
from hypothesis import strategies as st

from harness.core.case import Expectation
from harness.core.details import Past
from harness.core.result import Outcome
from harness.report.comparison import Comparison
from harness.report.files import report_files
from harness.report.wording import MEANINGS
from harness.store.results import Store
from tests.records import lab_fault, metrics, record, result, stored
from tests.report.reading import Page
from tests.report.site import month

WORDS = {
    "fail": "failed(?! as)",
    "error": "lab faults?",
    "xpass": "passed unexpectedly",
    "pass": "passed(?! unexpectedly)",
    "xfail": "failed as expected",
    "skip": "skipped",
}


@st.composite
def results(draw):
    found = []
    for number in range(draw(st.integers(1, 7))):
        outcome = draw(st.sampled_from([*Outcome, "lab"]))
        cell = {"model": f"m{number}", "device": draw(st.sampled_from("ab"))}
        if outcome == "lab":
            found.append(lab_fault(**cell))
            continue
        cell["expect"] = draw(st.sampled_from([None, Expectation(reason="known")]))
        if outcome not in ("not-run", "not-applicable"):
            checked = draw(st.integers(1, 3000))
            wrong = draw(st.integers(1, checked)) if outcome == "wrong" else 0
            inferences = checked + draw(st.sampled_from([0, 7]))
            cell["metrics"] = metrics(inferences=inferences, checked=checked, wrong=wrong)
            cell["warnings"] = ["one", "two"] if outcome == "warning" else []
        found.append(result(outcome, **cell))
    return found


def numbers(pattern, text):
    return [int(each.replace(",", "")) for each in re.search(pattern, text).groups()]


def tally(text):
    found = {status: re.search(rf"(\d+) {words}", text) for status, words in WORDS.items()}
    return Counter({status: int(each[1]) for status, each in found.items() if each})


def total(some, name):
    return sum(getattr(each.metrics, name) for each in some)


def check_headline(text, files, cases):
    counts = Counter(each.status for each in cases)
    reason = json.loads(files["summary.json"])["reason"]
    assert reason in text
    expected = {
        r"(\d+) of (\d+) c\w+ failed": [counts["fail"], len(cases)],
        r"(\d+) more failed as expected": [counts["xfail"]],
        r"lab failed in (\d+) of (\d+)": [counts["error"], len(cases)],
        r"All (\d+) c\w+ passed": [len(cases)],
        r"(\d+) c\w+ did not run": [sum(each.outcome == "not-run" for each in cases)],
        r"Every output of ([\d,]+)": [total(cases, "checked")],
        r"Only ([\d,]+) of ([\d,]+)": [total(cases, "checked"), total(cases, "inferences")],
    }
    for pattern, wanted in expected.items():
        if re.search(pattern, reason):
            assert numbers(pattern, reason) == wanted
    if listed := re.match(r"\d+ (passed|failed as)[^.]*", reason):
        assert tally(listed[0]) == counts
    junit = ElementTree.fromstring(files["junit.xml"])
    tests = [each for each in junit.iter("testcase") if each.get("classname") != "harness"]
    assert (len(tests), int(junit.get("failures"))) == (len(cases), counts["fail"])


@settings(max_examples=20)
@given(results())
def test_a_stress_page(cases):
    files = report_files(record("run", *cases))
    text = Page(files["index.html"].decode()).text
    check_headline(text, files, cases)
    passed, warned = sum(it.status == "pass" for it in cases), sum(bool(r.warnings) for r in cases)
    assert numbers(r"Cases passed (\d+) of (\d+)", text) == [passed, len(cases)]
    assert numbers(r"Cases with a warning (\d+)", text) == [warned]
    if total(cases, "checked"):
        pattern = r"in all cases ([\d,]+) Of those, checked ([\d,]+) Of those, wrong ([\d,]+)"
        names = ("inferences", "checked", "wrong")
        assert numbers(pattern, text) == [total(cases, name) for name in names]
    for it in (each.metrics for each in cases if each.metrics.checked):
        wrong = f" Wrong {it.wrong:,}" if it.wrong else ""
        assert f"Inferences {it.inferences:,} Checked {it.checked:,}{wrong} Latency" in text


@settings(max_examples=20)
@given(results())
def test_a_matrix_page(cells):
    files = report_files(record("run", *cells, kind="matrix").but(details=Past()))
    html = files["index.html"].decode()
    text = Page(html).text
    check_headline(text, files, cells)
    for outcome, count in Counter(each.outcome for each in cells).items():
        expected = sum(it.status == "xfail" for it in cells if it.outcome == outcome)
        rest = f", {expected} of them expected" if expected else ""
        assert re.search(rf"{MEANINGS[outcome]} {count} cells?{rest}\.", text)
        assert len(re.findall(f'<a class="cell {outcome} ', html)) == count
    assert numbers(r'name="count">(\d+) cell', html) == [len(cells)]
    assert len(files["matrix.csv"].splitlines()) == len(cells) + 1
    assert f"0 of {len(cells)} cell" in Page(files["history.html"].decode()).text
    explained = sum(map(int, re.findall(r"\. (\d+) cells? (?:refused|crashed|answ|leaked)", text)))
    assert explained == sum(
        it.outcome in ("refused", "crashed", "wrong", "degraded") for it in cells
    )


@settings(max_examples=20)
@given(results(), results())
def test_a_comparison_has_each_case_of_both_runs_once(before, after):
    found = Comparison.of(record("a", *before), record("b", *after))
    assert Counter(it.before.case.id for it in found.pairs if it.before) == Counter(
        it.case.id for it in before
    )
    assert sum(bool(pair.after) for pair in found.pairs) == len(after)
    if found.has_pairs:
        whole, *parts = map(int, re.findall(r"\d+", found.sentence))
        assert whole == sum(parts) == len(found.pairs)


@settings(max_examples=5)
@given(cases=results())
def test_the_sites_lists(tmp_path_factory, cases):
    store = Store()
    made = stored(store, tmp_path_factory.mktemp("run"), *cases)
    client = month.application(store).test_client()

    def row(path, **query):
        html = client.get(path, query_string=query).text
        return Page(re.search(rf"(?s){made.run.id}</a>(.*?)</tr>", html)[1]).text

    assert tally(row("/", search=made.run.id)) == Counter(each.status for each in cases)
    device = cases[0].case.device
    here = Counter(each.status for each in cases if each.case.device == device)
    assert tally(row("/device", name=device)) == here
    assert tally(row("/model", name="m0")) == Counter([cases[0].status])
    store.close()


def test_a_benchmark_says_what_is_a_case_and_what_a_start():
    starts = [result(build=build, repeat=round_) for round_ in range(9) for build in "ab"]
    text = Page(report_files(record("run", *starts, kind="bench"))["index.html"].decode()).text
    assert "Both cases passed. Every output of 1,800 inferences was checked." in text
    assert "together they made 18 process starts" in text
    assert "a 10.0 20.0 8 reference" in text  # the first start of each is not timed


def test_a_signoff_page():
    evidence = record("a", result("wrong"), result(scenario="b"), result("not-applicable"))
    own = record("b", result(), kind="signoff").finished(month.no_go(evidence))
    text = Page(report_files(own)["index.html"].decode()).text
    assert (
        "Checks met 1 of 3 Checks failed 1 Checks unproven 1 Checks waived 0 Cases as evidence 3 "
        "Inferences checked in them 200 New cases, run for this 1"
    ) in text
    assert "intree phone 3 1 200" in text
