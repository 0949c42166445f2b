"""Memory errors, as the guard allocator (agent/guard/guard.c) reports or provokes them."""

import re

from harness.analysis.detectors import Detection, DetectorInput
from harness.analysis.detectors.failures import explain
from harness.core.finding import Finding

ORDER = 35
KIND = "memory-error"
REPORT = "harness guard: "

_CALLER = "seems to be called from"
_ADVICE = (
    "Without the guard this goes unnoticed, until the memory next to it happens to matter. "
    "`--scenario guarded` repeats it."
)


def detect(given: DetectorInput) -> Detection:
    if not given.scenario.guard:
        return Detection()
    for failure in given.observation.failures:
        if said := re.findall(f"^{REPORT}(.+)$", failure.log, re.MULTILINE):
            death = explain(failure)
            evidence = (death.message, *(it for it in death.evidence if not it.startswith(REPORT)))
            message = "; ".join([said[0], *(it for it in said[1:2] if _CALLER in it)])
            finding = Finding(kind=KIND, message=message, evidence=evidence, advice=_ADVICE)
            return Detection(findings=(finding,), explains=(death.kind,))
    if not (given.observation.provoked and given.earlier.findings):
        return Detection()
    effect = given.earlier.findings[0]
    message = (
        "a read of memory that was never set, or is not the runtime's: it fails under the guard, "
        f"where fresh memory is NaN or huge, and passes without. {effect.message}"
    )
    finding = effect.but(kind=KIND, message=message, advice=_ADVICE)
    return Detection(findings=(finding,), explains=(effect.kind,))
