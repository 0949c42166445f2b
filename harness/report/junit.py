"""`junit.xml`, for CI systems: a test suite for each device, a test for each case."""

from collections import Counter, defaultdict
from datetime import UTC
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from harness.core.record import Record
from harness.core.result import Result, Status
from harness.core.run import Verdict
from harness.core.signoff import GateState, Signoff
from harness.report import headline, wording
from harness.report.signoff import story
from harness.report.text import one_line, printable


def junit(record: Record) -> bytes:
    root = Element("testsuites", name=f"harness {record.run.kind}")
    if isinstance(record.details, Signoff):
        _add_checks(root, record.details)
    else:
        by_device = defaultdict(list)
        for result in record.results:
            by_device[result.case.device].append(result)
        for results in by_device.values():
            _add_suite(root, record, results)
    if caveats := headline.caveats(record):
        # CI systems show a test's name and little else, so the name says what the pass rests on.
        name = ", ".join(("pass", *(each.label for each in caveats)))
        _add(_add_verdict(root, name), "system-out", _headline(record))
    red = root.findall(".//error") + root.findall(".//failure")
    if record.verdict is not Verdict.PASS and not (red and record.run.ended):
        # A run that was killed, empty, or a sign-off that said no must not look green.
        _add(_add_verdict(root, "run"), "error", type="no-verdict", message=_headline(record))
    for element in (root, *root):
        _count(element)
    ElementTree.indent(root)
    document: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return document


def _headline(record: Record) -> str:
    return " ".join((headline.reason(record), *(it.advice for it in headline.caveats(record))))


def _add_verdict(root: Element, name: str) -> Element:
    suite = _add(root, "testsuite", name="harness")
    return _add(suite, "testcase", classname="harness", name=name, time=0)


def _add_checks(root: Element, signoff: Signoff) -> None:
    """A test for each check: a sign-off may say no without having run a case."""
    suite = _add(root, "testsuite", name="signoff")
    for index, check in enumerate(signoff.checks, 1):
        name = f"{index} {check.gate}"
        test = _add(suite, "testcase", classname=story.subject(check), name=name, time=0)
        message = f"{story.state(check)}: {check.message}"
        if check.blocks:
            tag = "failure" if check.standing == GateState.FAILED else "error"
            _add(test, tag, story.next_step(signoff, check), message=message)
        elif check.standing != GateState.MET:
            _add(test, "skipped", message=message)


def _add_suite(root: Element, record: Record, results: list[Result]) -> None:
    run = record.run
    known = max(results, key=lambda result: (result.emulated, result.facts is not None))
    suite = _add(
        root,
        "testsuite",
        name=wording.device_label(known),
        hostname=run.host,
        timestamp=f"{run.started.astimezone(UTC):%Y-%m-%dT%H:%M:%S}",
    )
    facts = known.facts.model_dump(exclude_none=True) if known.facts else {}
    facts["emulated"] = str(known.emulated).lower()
    properties = _add(suite, "properties")
    of_run = {"run": run.id, "command": run.command, "seed": run.seed, "reason": _headline(record)}
    for name, value in (of_run | facts).items():
        _add(properties, "property", name=name, value=value)
    for result in results:
        _add_test(suite, result)


def _add_test(suite: Element, result: Result) -> None:
    test = _add(
        suite,
        "testcase",
        classname=f"{wording.device_label(result)}.{result.case.model.name}",
        name=result.case.id,
        time=f"{(result.ended - result.started).total_seconds():.3f}",
    )
    kind = result.findings[0].kind if result.findings else result.outcome
    match result.status:
        case Status.FAIL:
            _add(test, "failure", _details(result), type=kind, message=wording.cause(result))
        case Status.ERROR:
            _add(test, "error", _details(result), type=kind, message=wording.cause(result))
        case Status.XFAIL:
            _add(test, "skipped", _details(result), message=f"expected failure: {result.reason}")
        case Status.SKIP:
            _add(test, "skipped", message=wording.cause(result))
    _add(test, "system-out", _provenance(result))


def _details(result: Result) -> str:
    lines = []
    for finding in result.findings:
        lines += [f"{finding.kind}: {finding.message}", *finding.evidence, finding.advice]
    return "\n".join(filter(None, lines))


def _provenance(result: Result) -> str:
    metrics = result.metrics
    lines = {
        "status": wording.STATUS_WORDS[result.status],
        "build": f"{wording.build_spec(result)} {result.build.sha256 if result.build else ''}",
        "converter": wording.converter_spec(result),
        "artifact": result.artifact and result.artifact.sha256,
        "golden": wording.golden(result),
        "judged as": wording.judged_as(result),
        "inferences": metrics.inferences,
        "checked": metrics.inferences and (metrics.checked or "not checked"),
    }
    known = [f"{name}: {value}".strip() for name, value in lines.items() if value]
    caveats = [f"caveat: {it.text} {it.advice}" for it in headline.caveats_of([result])]
    warnings = [f"warning: {warning}" for warning in result.warnings]
    return "\n".join(map(one_line, (*caveats, *known, *warnings)))


def _count(element: Element) -> None:
    tags = Counter(each.tag for each in element.iter())
    seconds = sum(float(test.attrib["time"]) for test in element.iter("testcase"))
    element.set("tests", str(tags["testcase"]))
    element.set("failures", str(tags["failure"]))
    element.set("errors", str(tags["error"]))
    if element.tag == "testsuite":  # the schema allows it only here
        element.set("skipped", str(tags["skipped"]))
    element.set("time", f"{seconds:.3f}")


def _add(parent: Element, tag: str, text: str = "", **attributes: object) -> Element:
    safe = {name: one_line(str(value)) for name, value in attributes.items()}
    element = ElementTree.SubElement(parent, tag, safe)
    element.text = printable(text)
    return element
