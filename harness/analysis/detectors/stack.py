"""A stack that is too small in an app, whose threads have a fraction of a shell's."""

from harness.analysis.detectors import Detection, DetectorInput
from harness.analysis.detectors.failures import explain

ORDER = 36
KIND = "stack-overflow"


def detect(given: DetectorInput) -> Detection:
    seen, scenario = given.observation, given.scenario
    if scenario.guard or not (scenario.stack_kb and seen.provoked and seen.failures):
        return Detection()
    death = explain(seen.failures[0])
    finding = death.but(
        kind=KIND,
        message=f"with stacks of {scenario.stack_kb:,} kB, as in an app, {death.message}. "
        "With the device's usual stacks it passes",
        advice="Look for a large array on the stack, or deep recursion. If your program gives its "
        "threads more, raise the scenario's stack_kb.",
    )
    return Detection(findings=(finding,), explains=(death.kind,))
