"""The rule of evidence, as pure functions.

A pass counts only if its whole fingerprint matches. A failure counts whenever the build's own
files and the artifact match, apart from three kinds that are listed and not counted.
"""

from collections.abc import Collection, Mapping, Sequence
from pathlib import PurePosixPath

from harness.analysis.detectors import pacing
from harness.core.build import Place
from harness.core.case import Case
from harness.core.fingerprint import UNKNOWN, Digests, Fingerprint, is_system_file
from harness.core.result import Outcome, Result
from harness.core.scenario import Scenario
from harness.scheduler.fingerprint import SAMPLE_COUNT, scenario_digest

OnDevice = Mapping[str, str | None]
"""What each path on a device holds now; None where there is no file."""

_PARTS = ("build", "artifact", "workload", "device", "scenario", "settings")
_MOST_NAMED = 3
_DRAWS = 15  # of each sample on average, so that fewer than one in a million is never drawn


def paths_to_check(then: Fingerprint, now: Fingerprint) -> set[str]:
    return {each for path in then.files for each in (path, then.path_in(now, path))}


def changes(then: Fingerprint, now: Fingerprint, on_device: OnDevice) -> list[str]:
    """What differs between a stored result and the case as it would run now, part by part."""
    changed = {part: _differing(getattr(then, part), getattr(now, part)) for part in _PARTS}
    for path, digest in then.files.items():
        moved = then.path_in(now, path)
        # A copy of a build may still name a file of the original by its full path.
        if on_device[moved] != digest or on_device[path] not in (digest, None):
            changed["device" if is_system_file(path) else "build"].append(moved)
    return [f"the {part} changed ({_some(names)})" for part, names in changed.items() if names]


def did_as_much(passed: Result, asked: Case) -> bool:
    """A scenario with no duration runs every sample, whereas a timed one draws them at random."""
    ran = passed.case.scenario
    if asked.scenario.duration or not ran.duration or ran.every_sample:
        return ran.duration >= asked.scenario.duration * 0.999
    samples = passed.fingerprint.workload.get(SAMPLE_COUNT, 1) if passed.fingerprint else 1
    return passed.metrics.checked >= _DRAWS * int(samples)


def has_same_own_files(
    then: Fingerprint, now: Fingerprint, on_device: OnDevice, in_use: Digests
) -> bool:
    """Whether the files with which a case failed are still the build's.

    `in_use` is what the build is known to load now. It tells a file that has moved from one that
    was mended, and shows when the device's entry has been pointed at another installation.
    """
    contents = set(in_use.values())
    names = {_name(path) for path in in_use} if then.device != now.device else set()
    for path, digest in then.files.items():
        if is_system_file(path) or digest == UNKNOWN or digest in contents:
            continue
        if on_device[then.path_in(now, path)] != digest or _name(path) in names:
            return False
    return True


def why_not_counted(
    failure: Result, places: Collection[str], required: Sequence[Case]
) -> str | None:
    """Why a failure of the build says nothing of what ships, on the device where it was seen."""
    scenario, asked = failure.case.scenario, [case.scenario for case in required]
    if not _is_in(failure, places):
        return f"the policy does not ship it to the place {failure.case.place}"
    if unasked := set(scenario.faults) - {fault for each in asked for fault in each.faults}:
        return f"the policy does not ask for the fault {min(unasked)}"
    if scenario.faults and scenario.strict and not any(it.faults and it.strict for it in asked):
        return "the policy does not ask for strict handling of faults"
    if scenario.force and not any(it.force and it.predictor == scenario.predictor for it in asked):
        return "the policy does not force this scenario"
    if not counted_kinds(failure, required):
        return "it missed the latency bound of a scenario that the policy does not require"
    return None


def could_not_start(failure: Result) -> bool:
    """Whether the worker lacked a library, which may be the build's fault or the device's."""
    kinds = {finding.kind for finding in failure.findings}
    return kinds == {"library-missing"} and not failure.metrics.inferences


def counted_kinds(failure: Result, required: Collection[Case]) -> list[str]:
    """The kinds of a failure's findings, without a latency bound that the policy does not set."""
    kinds = dict.fromkeys(finding.kind for finding in failure.findings) or {"unknown": None}
    if not any(alike(case.scenario, failure.case.scenario) for case in required):
        kinds.pop(pacing.KIND, None)
    return list(kinds)


def alike(one: Scenario, other: Scenario) -> bool:
    """Whether two scenarios do the same, for however long."""
    return scenario_digest(one) == scenario_digest(other)


def places_of(shipped: Place, declared: Sequence[Place]) -> frozenset[str]:
    """The places that a model which is sent to one may run in, or that may run it in that one."""
    rows = {place: place.traits.satisfied_by for place in declared}
    wider = [place for place, others in rows.items() if shipped in others]
    return frozenset({shipped, *rows.get(shipped, ()), *wider})


def _is_in(failure: Result, places: Collection[str]) -> bool:
    # A worker that fell back and then answered wrongly did so in the place that it fell back to.
    ran = failure.place_ran if failure.outcome != Outcome.FELL_BACK else None
    return failure.case.place in places or ran in places


def _differing(then: Digests, now: Digests) -> list[str]:
    return [name for name in {**now, **then} if then.get(name) != now.get(name)]


def _name(path: str) -> str:
    """What a file is called in any installation. Every package has an `__init__.py`."""
    file = PurePosixPath(path)
    return file.name if file.suffix != ".py" else f"{file.parent.name}/{file.name}"


def _some(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
