"""What a worker has to say though nothing failed: the lines of its log that are for the report."""

import re

from harness.core.observation import Observation

_MOST = 8


def remarks(observation: Observation, kind: str) -> tuple[str, ...]:
    """The distinct lines that start with `harness note: ` or `harness warning: `, by `kind`."""
    found = re.findall(rf"^harness {kind}: (.+)$", observation.log, re.MULTILINE)
    return tuple(dict.fromkeys(found))[:_MOST]
