"""Wrong answers, which the agent finds by comparing every output with its golden."""

from collections.abc import Sequence

from harness.analysis.detectors import Detection, DetectorInput
from harness.core.figures import plural
from harness.core.finding import Finding
from harness.core.observation import UNFAULTED, Observation, Phase
from harness.core.result import Symptom

ORDER = 10


def detect(given: DetectorInput) -> Detection:
    if finding := wrong_output(given.observation, UNFAULTED):
        return Detection(findings=(finding,), symptoms=(Symptom.WRONG_ANSWER,))
    return Detection()


def wrong_output(observation: Observation, phases: Sequence[Phase]) -> Finding | None:
    ticks = observation.during(*phases)
    mismatches = [each for each in observation.mismatches if each.answer.phase in phases]
    # If the device was lost, the tick that counts the last mismatches never came.
    wrong = max(sum(tick.wrong for tick in ticks), len(mismatches))
    checked = max(sum(tick.checked for tick in ticks), wrong)
    if not wrong:
        return None
    cases = [
        f"lane {each.answer.lane}, input {each.sample}, inference {each.answer.run:,} of its "
        f"predictor, {plural(each.answer.threads, 'thread')}: {each.difference}"
        for each in mismatches
    ]
    kept = [path.name for each in mismatches[:1] for path in each.files]
    return Finding(
        kind="wrong-output",
        message=f"{wrong:,} of {plural(checked, 'answer')} wrong"
        + (f". The first: {cases[0]}" if cases else ""),
        evidence=tuple(cases[1:]),
        advice=f"The answer is kept with the case's logs, as {', '.join(kept)}." if kept else "",
    )
