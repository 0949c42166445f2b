"""A sign-off's report: the page, the summary, the policy and evidence it rests on, a manifest."""

from itertools import groupby
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

from harness.core.digest import file_digest
from harness.core.figures import plural
from harness.core.files import replace_file
from harness.core.signoff import Check, Decision, Signoff, Standing
from harness.report.manifest import NAME as MANIFEST
from harness.report.manifest import Attestation, write_manifest
from harness.report.pages import render
from harness.report.summary import summary
from harness.report.text import printable
from harness.report.wording import listed
from harness.report.write import write_files

HEADLINES = {
    Decision.GO: "Go",
    Decision.NO_GO: "No-go",
    Decision.NOT_ENOUGH_EVIDENCE: "Not enough evidence",
}


def write_signoff(signoff: Signoff, policy: bytes) -> None:
    folder = signoff.record.run.folder
    replace_file(folder / "policy.yaml", policy)
    evidence = "".join(f"{record.model_dump_json()}\n" for record in signoff.evidence)
    replace_file(folder / "evidence.jsonl", evidence)
    groups: dict[str, list[Check]] = {}
    for check in signoff.checks:
        groups.setdefault(subject_of(check), []).append(check)
    page = render(
        "signoff.html",
        signoff=signoff,
        headline=HEADLINES[signoff.decision],
        reason=reason(signoff),
        groups=groups,
        standing_of=standing_of,
        results=[result for record in signoff.evidence for result in record.results],
    )
    write_files(signoff.record, page, signoff_summary(signoff))
    replace_file(folder / "junit.xml", _junit(signoff))
    write_manifest(folder, _attestation(signoff))


def signoff_summary(signoff: Signoff) -> dict[str, Any]:
    """A run's summary, with the decision and what it rests on."""
    return {
        **summary(signoff.record),
        "reason": reason(signoff),
        **_attestation(signoff).model_dump(mode="json"),
        "last_release": signoff.last_release and signoff.last_release.spec,
        **signoff.model_dump(mode="json", include={"checks", "waivers"}),
    }


def in_words(signoff: Signoff) -> str:
    """For a terminal, once the report is written."""
    lines = []
    for subject, checks in groupby(signoff.checks, subject_of):
        lines += ["", subject]
        lines += [f"  {c.gate:13} {standing_of(c):16} {c.message}" for c in checks]
    lines += [
        "",
        *(
            f"Waiver of {it.gate} until {it.expires} ({signoff.use_of(it)}): {it.reason}"
            for it in signoff.waivers
        ),
        *(f"The lab failed: {fault}" for fault in signoff.lab_faults),
        f"{HEADLINES[signoff.decision].upper()}: {reason(signoff)}",
        f"Report: {signoff.record.run.folder / 'index.html'}",
        f"Manifest SHA-256: {file_digest(signoff.record.run.folder / MANIFEST)}",
    ]
    return "\n".join(map(printable, lines))


def reason(signoff: Signoff) -> str:
    def gates(standing: Standing) -> str:
        return listed(c.gate for c in signoff.checks if c.blocks and c.standing == standing)

    if failed := gates(Standing.FAILED):
        return f"{signoff.build.spec} fails on {failed}."
    if signoff.record.run.interrupted:
        return "The sign-off was interrupted. What has run so far is kept."
    if signoff.decision != Decision.GO:
        return f"{signoff.build.spec} is unproven on {gates(Standing.UNPROVEN) or 'its suites'}."
    waived = sum(bool(check.waiver) for check in signoff.checks)
    warned = sum(check.standing == Standing.WARNING for check in signoff.checks)
    caveats = [plural(n, noun) for n, noun in ((waived, "waived check"), (warned, "warning")) if n]
    rest = f", with {' and '.join(caveats)}" if caveats else ""
    return f"{signoff.build.spec} meets the policy{rest}."


def subject_of(check: Check) -> str:
    variant = f" ({check.variant})" if check.variant else ""
    return f"{check.model}{variant} on {check.device}{' (emulated)' if check.emulated else ''}"


def standing_of(check: Check) -> str:
    return f"{check.standing}, waived" if check.waiver else check.standing.replace("-", " ")


def _attestation(signoff: Signoff) -> Attestation:
    return Attestation(
        decision=signoff.decision,
        build=signoff.build.spec,
        build_sha256=signoff.build.sha256,
        artifacts={
            result.artifact.sha256: result.case.model.name
            for record in signoff.evidence
            for result in record.results
            if result.artifact and result.build and result.build.sha256 == signoff.build.sha256
        },
    )


def _junit(signoff: Signoff) -> bytes:
    """A test for each check: a sign-off may say no without having run a case."""
    suite = Element("testsuite", name="signoff")
    for index, check in enumerate(signoff.checks, 1):
        name = f"{index} {check.gate}"
        test = SubElement(suite, "testcase", classname=printable(subject_of(check)), name=name)
        if check.standing != Standing.MET:
            blocking = "failure" if check.standing == Standing.FAILED else "error"
            message = printable(f"{standing_of(check)}: {check.message}")
            SubElement(test, blocking if check.blocks else "skipped", message=message)
    if signoff.decision != Decision.GO and not any(check.blocks for check in signoff.checks):
        test = SubElement(suite, "testcase", classname="signoff", name="decision")
        SubElement(test, "error", message=printable(reason(signoff)))
    suite.set("tests", str(len(suite)))
    for attribute, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(attribute, str(len(suite.findall(f"*/{tag}"))))
    root = Element("testsuites")
    root.append(suite)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True))
