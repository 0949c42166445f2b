"""What changed in a matrix since its baseline, and what else changed that may explain it."""

from collections.abc import Iterator
from operator import attrgetter

from harness.core.details import Change, ChangeKind
from harness.core.result import Outcome, Result, Status

WORKING = frozenset({Outcome.WORKS, Outcome.WARNING})
UNTESTED = frozenset({Outcome.NOT_APPLICABLE, Outcome.NOT_RUN})

# A cell times a few calls in one process, so only a large difference means anything.
_SLOWER = 1.3
_SLOWER_UNEXPLAINED = 2  # with the same files on the same device, it is likely a busy night
_FEWEST_CALLS = 3
_LEAST_MS = 0.5


def change(before: Result, now: Result, since: str) -> Change | None:
    """How one cell differs from its earlier self. A cell that did not run has not changed."""
    ratio = None
    if before.outcome in UNTESTED or now.outcome is Outcome.NOT_RUN:
        return None
    if now.outcome is Outcome.NOT_APPLICABLE:
        if before.outcome not in WORKING:
            return None
        kind, cause = ChangeKind.DROPPED, now.reason
    elif now.outcome not in WORKING:
        failed_anew = now.status is Status.FAIL and _failure(now) != _failure(before)
        if not (before.outcome in WORKING or failed_anew):
            return None
        kind, cause = ChangeKind.BROKEN, _cause(now)
    elif before.outcome not in WORKING:
        kind, cause = ChangeKind.FIXED, _cause(before)
    elif ratio := _slowdown(before, now):
        kind, cause = ChangeKind.SLOWER, ""
    else:
        return None
    return Change(
        case=now.case.id,
        kind=kind,
        cause=cause,
        was=before.outcome,
        since=since,
        ratio=ratio,
        also=tuple(_differences(before, now)),
    )


def _cause(result: Result) -> str:
    return result.findings[0].kind if result.findings else result.outcome


def _failure(result: Result) -> tuple[Outcome, str]:
    return result.outcome, _cause(result)


def _slowdown(before: Result, now: Result) -> float | None:
    """The ratio of medians, if even the fastest call is much slower: noise only adds time."""
    old, new = before.metrics.latency, now.metrics.latency
    if not (old and new) or before.emulated or now.emulated:
        return None
    if min(old.count, new.count) < _FEWEST_CALLS or old.min <= 0 or new.p50 - old.p50 < _LEAST_MS:
        return None
    ratio = new.p50 / old.p50
    least = _SLOWER if any(_differences(before, now)) else _SLOWER_UNEXPLAINED
    return ratio if min(ratio, new.min / old.min) >= least else None


def _differences(before: Result, now: Result) -> Iterator[str]:
    def differs(path: str) -> bool:
        part, value = attrgetter(path.partition(".")[0]), attrgetter(path)
        return bool(part(before) and part(now) and value(before) != value(now))

    case = now.case
    same_file = before.artifact and now.artifact and not differs("artifact.sha256")
    if differs("build.sha256"):
        yield f"runtime {case.build} changed"
    if differs("converter.sha256") and not same_file:
        yield f"converter {case.converter or case.build} changed"
    if differs("source.sha256"):
        yield f"the files of {case.model.name} changed"
    if differs("case.seed"):
        yield "the seed changed"
    if differs("facts.unit") or before.emulated != now.emulated:
        yield f"{case.device} is another unit"
    if differs("facts.gpus"):
        yield f"the GPU driver of {case.device} changed"
    if differs("facts.fingerprint") and now.facts:
        yield f"the OS of {case.device} changed, to {now.facts.fingerprint}"
