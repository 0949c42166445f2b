"""The gates on what ran and how it ended: the suites, and regressions since the last release."""

from collections import defaultdict
from collections.abc import Iterator

from harness.analysis.detectors import faults, pacing
from harness.analysis.verdict import status_of
from harness.campaigns.signoff.evidence import FAILED, PASSED, Assessment, Dossier
from harness.core.case import Case
from harness.core.result import Result, Status
from harness.core.signoff import Gate, GateState
from harness.report.wording import listed

NO_RELEASE = "not checked: there is no last release. Name one with --last-release"


def suites(dossier: Dossier) -> Iterator[Assessment]:
    """Every required case has run, and nothing has failed. A later pass excuses no failure."""
    by_kind: dict[str, dict[str, Result]] = defaultdict(dict)
    for result in _failures(dossier):
        for kind in [finding.kind for finding in result.findings] or ["unknown"]:
            by_kind[kind].setdefault(_title(result.case), result)
    for kind, results in by_kind.items():
        first = next(iter(results.values()))
        detail = next((f": {each.message}" for each in first.findings if each.kind == kind), "")
        message = f"{kind} in {listed(results)}{detail}"
        yield dossier.says(Gate.SUITES, GateState.FAILED, message, kind=kind)

    required = dossier.subject.required
    statuses = [_statuses(dossier, case) for case in required]
    passed = sum(Status.PASS in each and Status.FAIL not in each for each in statuses)
    if missing := [case for case, each in zip(required, statuses, strict=True) if not each]:
        names = listed(map(_title, missing))
        message = f"{len(missing)} of {len(required)} cases have no checked result: {names}"
        yield dossier.says(Gate.SUITES, GateState.UNPROVEN, message, missing)
    elif passed:
        others = {"fail": "failed", "xfail": "failed as expected", "skip": "do not apply"}
        counts = {words: sum(Status(key) in s for s in statuses) for key, words in others.items()}
        rest = "".join(f", {count} {words}" for words, count in counts.items() if count)
        message = f"{passed} of {len(required)} cases passed{rest}"
        yield dossier.says(Gate.SUITES, GateState.MET, message)
    elif not by_kind:
        reasons = listed(result.reason for result in dossier.results if result.reason)
        yield dossier.says(Gate.SUITES, GateState.UNPROVEN, f"no case could run. {reasons}".strip())


def regression(dossier: Dossier) -> Iterator[Assessment]:
    """Whatever does not work now did not work in the last release either.

    So the last release need only run the cases that the build does not pass.
    """
    if not dossier.subject.gates.regression:
        return
    if not dossier.last_release:
        yield dossier.says(Gate.REGRESSION, GateState.WARNING, NO_RELEASE)
        return
    required = {case.id: (case, _statuses(dossier, case)) for case in dossier.subject.required}
    suspects = {
        **{r.case.id: r.case.but(seed=dossier.subject.base.seed) for r in _failures(dossier)},
        **{key: case for key, (case, seen) in required.items() if seen - {Status.PASS}},
    }
    before = [
        (it, dossier.released.of_case(dossier.on_last_release(it))) for it in suspects.values()
    ]
    broken = [it for it, ran in before if ran and all(_worked(seen.result) for seen in ran)]
    unknown = [it for it, ran in before if not ran]
    release = dossier.last_release.spec
    if broken:
        message = f"worked in {release}, and no longer: {listed(map(_title, broken))}"
        yield dossier.says(Gate.REGRESSION, GateState.FAILED, message)
    elif unknown:
        message = f"{release} has not run {listed(map(_title, unknown))}"
        twins = [dossier.on_last_release(case) for case in unknown]
        yield dossier.says(Gate.REGRESSION, GateState.UNPROVEN, message, twins)
    elif not all(seen for _, seen in required.values()):
        yield dossier.says(Gate.REGRESSION, GateState.UNPROVEN, "the suites have not all run")
    else:
        yield dossier.says(Gate.REGRESSION, GateState.MET, f"none since {release}")


def _worked(result: Result) -> bool:
    return result.status in PASSED and faults.INEFFECTIVE not in result.inconclusive


def _statuses(dossier: Dossier, case: Case) -> set[Status]:
    """How a required case has ended, by its own suite's expectations and not another's."""
    found = set()
    for _, result in dossier.archive.of_case(case):
        status = status_of(case.expect, result)
        if status not in PASSED:
            found.add(status)
        elif not _worked(result):  # its fault takes no effect on this device
            found.add(Status.SKIP)
        # A pass that compared no output, or made too few requests for its bound, shows nothing.
        elif result.metrics.checked and pacing.KIND not in result.inconclusive:
            found.add(Status.PASS)
    return found


def _failures(dossier: Dossier) -> list[Result]:
    """Those of required cases, and any other of the model as it ships that nobody provoked."""
    required, others = [], dossier.results
    for case in dossier.subject.required:
        results = [seen.result for seen in dossier.archive.of_case(case)]
        required += [result for result in results if status_of(case.expect, result) == Status.FAIL]
        others = [result for result in others if result not in results]
    return required + [
        result
        for result in others
        if result.status in FAILED
        and not (result.case.scenario.faults or result.case.scenario.force)
    ]


def _title(case: Case) -> str:
    """A case's id without the device, the model and the build, which its check already names."""
    start = f"{case.device}/{case.model.name}/{case.build}/"
    scenario, _, options = case.but(repeat=0).id.removeprefix(start).partition(",")
    return f"{scenario} ({options})" if options else scenario
