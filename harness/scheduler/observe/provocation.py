"""Whether a failure is the doing of the guard allocator, or of a small stack.

Neither always leaves a report. So the case runs again without, where it must pass, and once more
with, where it must fail. The failure stands either way: this only finds its name.
"""

from collections.abc import Callable
from contextlib import suppress

from harness.agent.prepared import Prepared
from harness.analysis.detectors.memory import REPORT
from harness.core.errors import LabError, NotApplicableError
from harness.core.observation import Observation

_SIGSEGV = 11
_MARGIN = 5  # failures that the passing run must have had time for


def is_provoked(
    seen: Observation, prepared: Prepared, observe: Callable[[Prepared, str], Observation]
) -> bool:
    scenario = prepared.case.scenario
    if scenario.faults or any(REPORT in each.log for each in seen.failures):
        return False
    overflowed = scenario.stack_kb and any(each.signal == _SIGSEGV for each in seen.failures)
    hung = any(each.kind == "hang" for each in seen.failures)  # the guard may only have slowed it
    if not (overflowed or (scenario.guard and _failures(seen) and not hung)):
        return False
    # The arena stays off, so that the guard is all that differs.
    options = (prepared.without_arena if scenario.guard else {}) | scenario.options
    plain = scenario.but(guard=False, options=options, checks=())
    plain = plain if scenario.guard else plain.but(stack_kb=None)
    with suppress(LabError, NotApplicableError):
        without = observe(prepared.but(case=prepared.case.but(scenario=plain)), "plain")
        enough = _inferences(without) * _failures(seen) >= _MARGIN * _inferences(seen)
        if without.ending == "done" and enough and not _failures(without):
            return bool(_failures(observe(prepared, "again")))
    return False


def _inferences(seen: Observation) -> int:
    return sum(tick.inferences for tick in seen.ticks)


def _failures(seen: Observation) -> int:
    return len(seen.failures) + sum(tick.wrong for tick in seen.ticks)
