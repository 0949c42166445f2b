"""A sign-off in words, the same for the page, JUnit and the terminal."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from harness.core.figures import moment, plural
from harness.core.signoff import (
    Decision,
    Exclusion,
    Gate,
    GateCheck,
    GateState,
    Retraction,
    Signoff,
)
from harness.report.wording import listed

_MOST_LINES = 12
_LIMIT = "Mend the build; or, if the limit is wrong, change or waive it in the policy."
_AFTER_FAILURE = {
    Gate.REGRESSION: "Find the change that broke it with `harness bisect`, and mend the build.",
    Gate.SLOWDOWN: "See where the time goes with `harness bench`, giving both builds.",
    Gate.LATENCY: _LIMIT,
    Gate.PEAK_MEMORY: _LIMIT,
    Gate.MODEL_SIZE: _LIMIT,
}


def reason(signoff: Signoff) -> str:
    def gates(state: GateState) -> str:
        return listed(c.gate for c in signoff.checks if c.blocks and c.standing == state)

    stopped = "The sign-off was interrupted. What has run so far is kept."
    if failed := gates(GateState.FAILED):
        return f"{signoff.build.spec} fails on {failed}.{f' {stopped}' * signoff.interrupted}"
    if signoff.interrupted:
        return stopped
    if signoff.decision != Decision.GO:
        return f"{signoff.build.spec} is unproven on {gates(GateState.UNPROVEN) or 'its suites'}."
    counts = {
        "waived check": sum(bool(check.waiver) for check in signoff.checks),
        "warning": sum(check.standing == GateState.WARNING for check in signoff.checks),
        "retracted failure": len(signoff.retractions),
        "uncounted failure": len(signoff.not_counted),
    }
    caveats = listed(plural(count, noun) for noun, count in counts.items() if count)
    return f"{signoff.build.spec} meets the policy{caveats and ', with '}{caveats}."


def subject(check: GateCheck) -> str:
    variant = f" ({check.variant})" if check.variant else ""
    return f"{check.model}{variant} on {check.device}{' (emulated)' if check.emulated else ''}"


def state(check: GateCheck) -> str:
    return f"{check.standing}, waived" if check.waiver else check.standing.replace("-", " ")


def next_step(signoff: Signoff, check: GateCheck) -> str:
    """What to do about a check that blocks."""
    if check.next_step:
        return check.next_step
    if check.standing == GateState.FAILED:
        usual = "Mend the build and sign it off again, or waive this gate in the policy."
        return _AFTER_FAILURE.get(check.gate, usual)
    if signoff.decision == Decision.NO_GO:
        return "Mend the failed gates first: once one fails, a sign-off gathers no more evidence."
    if signoff.lab_faults:
        return "Mend the lab's fault, and sign off again. What has run so far is kept."
    return "Sign off again, without --no-run. If this cannot be shown, waive it in the policy."


def by_subject(signoff: Signoff) -> dict[str, list[GateCheck]]:
    groups = defaultdict(list)
    for check in signoff.checks:
        groups[subject(check)].append(check)
    return groups


def by_why(exclusions: Sequence[Exclusion]) -> dict[str, list[Exclusion]]:
    groups = defaultdict(list)
    for exclusion in exclusions:
        groups[exclusion.why].append(exclusion)
    return groups


def retracted(retraction: Retraction) -> str:
    return f"by {retraction.user} on {moment(retraction.made)}: {retraction.reason}"


def lines(signoff: Signoff) -> Iterator[str]:
    """For a terminal: all that comes before the decision."""
    for name, checks in by_subject(signoff).items():
        yield from ("", name)
        yield from (f"  {check.gate:13} {state(check):16} {check.message}" for check in checks)
    yield ""
    for title, some in (("Not reused", signoff.not_reused), ("Not counted", signoff.not_counted)):
        groups = by_why(some)
        for why, same in list(groups.items())[:_MOST_LINES]:
            yield f"{title}: {listed((each.case for each in same), 3)}: {why}"
        if len(groups) > _MOST_LINES:
            yield f"{title}: more, which the report lists."
    for it in signoff.retractions:
        yield f"Retracted: {it.case} of run {it.run}, {retracted(it)}"
    for waiver in signoff.waivers:
        use = signoff.use_of(waiver)
        yield f"Waiver of {waiver.gate} until {waiver.expires} ({use}): {waiver.reason}"
    yield from (f"The lab failed: {fault}" for fault in signoff.lab_faults)
    blocking = [check for check in signoff.checks if check.blocks]
    failed = [check for check in blocking if check.standing == GateState.FAILED]
    steps = dict.fromkeys(next_step(signoff, check) for check in failed or blocking)
    yield from (f"Next: {step}" for step in list(steps)[:_MOST_LINES])
