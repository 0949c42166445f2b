"""What a worker has to say though nothing failed: the lines of its log that are for the report."""

import re

from harness.analysis.detectors import Detection, DetectorInput
from harness.core.observation import Observation

ORDER = 90
_MOST = 8


def detect(given: DetectorInput) -> Detection:
    # What a worker says under a fault is what the fault was for.
    said = () if given.scenario.faults else remarks(given.observation, "warning")
    told = [finding.message for finding in given.earlier.findings]
    warnings = [
        line for line in said if not any(line.startswith(it[:200]) or line in it for it in told)
    ]
    return Detection(warnings=warnings, notes=remarks(given.observation, "note"))


def remarks(observation: Observation, kind: str) -> tuple[str, ...]:
    """The distinct lines that start with `harness note: ` or `harness warning: `, by `kind`."""
    found = re.findall(rf"^harness {kind}: (.+)$", observation.log, re.MULTILINE)
    return tuple(dict.fromkeys(found))[:_MOST]
