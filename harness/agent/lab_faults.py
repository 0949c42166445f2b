"""Failures of a worker that are the lab's doing, and so say nothing of the runtime."""

import re

from harness.analysis.detectors.failures import WARMED_UP
from harness.analysis.detectors.growth import leaks
from harness.core.figures import size
from harness.core.observation import UNFAULTED, Failure, Observation
from harness.core.programs import SIGNALS_FROM_OUTSIDE
from harness.core.scenario import Check

_PLENTY = 1 << 30
_NO_MODULE = re.compile(r"ModuleNotFoundError: No module named '([^']+)'")


def lab_fault(failure: Failure, observation: Observation) -> tuple[str, str] | None:
    """The kind of lab fault that caused this failure, and what to do about it."""
    said = failure.log.strip()
    if said.startswith("the agent cannot pin"):
        return "cpus-missing", f"it does not offer the scenario's cpus ({said})"
    # A worker of the build's own that cannot be started is the build's fault.
    if said.startswith("the agent cannot start ") and "/staged/" not in said:
        cure = "Install it there, or name the right one with `python:` or `launcher:`"
        return "program-missing", f"{said}. {cure} in devices.yaml"
    # Under a limit, an import fails for want of a descriptor.
    if failure.phase in UNFAULTED and failure.signal is None:
        last_words = failure.message if failure.kind == "error" else said.rpartition("\n")[2]
        if missing := _NO_MODULE.search(last_words):
            cure = "install it there, or name another `python:` in devices.yaml"
            return "missing-module", f"its Python has no {missing[1]}; {cure}"
    if failure.available is not None and not _has_leaked(failure, observation):
        return "low-memory", (
            f"it had only {size(failure.available)} of memory available, so the agent stopped the "
            f"workers at {size(failure.cap)}. Free some memory there, or use fewer lanes"
        )
    return None


def _has_leaked(failure: Failure, observation: Observation) -> bool:
    """A leak fills any device, and may do so before it shows as a trend."""
    filled_plenty = failure.cap >= _PLENTY and failure.inferences > WARMED_UP
    return filled_plenty or Check.MEMORY_LEAK in leaks(observation, tuple(Check))


def runtimes_own(observation: Observation) -> Observation | None:
    """What a case that the lab cut short holds against the runtime, if anything.

    Its trends are left out, since they have had no second look.
    """
    failures = [
        each
        for each in observation.failures
        if each.signal not in SIGNALS_FROM_OUTSIDE and not lab_fault(each, observation)
    ]
    if not (failures or observation.mismatches):
        return None
    capped = any(each.kind == "cap" for each in failures)
    return observation.but(failures=failures, usage=observation.usage if capped else ())
