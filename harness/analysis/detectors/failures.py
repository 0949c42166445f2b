"""Findings for what needs no statistics: a wrong answer, an error, a death, a hang."""

import signal
from collections.abc import Sequence

from harness.analysis.diagnosis import diagnose
from harness.core.figures import plural
from harness.core.finding import Finding
from harness.core.observation import Call, Failure, Mismatch, Tick
from harness.core.scenario import Check

_EVIDENCE_LINES = 40
_DURING: dict[Call, str] = {
    "none": "between calls",
    "start": "while starting",
    "load": "in a load",
    "clone": "in a clone",
    "run": "in an inference",
    "unload": "in an unload",
    "exit": "while exiting",
}
_CAPS = {
    "memory": Check.MEMORY_LEAK,
    "descriptors": Check.DESCRIPTOR_LEAK,
    "threads": Check.THREAD_LEAK,
}


def wrong_output(ticks: Sequence[Tick], mismatches: Sequence[Mismatch]) -> Finding | None:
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


def explain(failure: Failure) -> Finding:
    last_lines = tuple(line for line in failure.log.splitlines() if line.strip())[-_EVIDENCE_LINES:]
    where = _DURING[failure.call] + ("" if failure.lane is None else f" on lane {failure.lane}")
    age = f"after {plural(failure.inferences, 'inference')} and {plural(failure.loads, 'load')}"
    if failure.kind == "cap":
        return _capped(failure, age)
    if failure.kind == "hang":
        others = f", while other lanes finished {plural(failure.meanwhile, 'inference')}"
        return Finding(
            kind="hang",
            message=f"no answer for {failure.waited / 1e9:.0f} s {where}, {age}"
            + (others if failure.meanwhile else ""),
            evidence=last_lines,
            advice="The agent aborted the worker to get its stack. Look there for a lock or a "
            "wait. If the call is only slow, raise the scenario's patience.",
        )
    if failure.kind == "error":
        kind, what = "unknown", f"an error {where}, {age}: {failure.message}"
    elif failure.signal:
        kind = "illegal-instruction" if failure.signal == signal.SIGILL else "native-crash"
        what = f"the worker died of {_signal_name(failure.signal)} {where}, {age}"
    else:
        kind, what = "unknown", f"the worker exited with status {failure.status} {where}, {age}"
    for text in (failure.message, f"{failure.log}\n{failure.message}"):
        diagnosis = diagnose(text)
        if diagnosis.kind not in ("none", "unknown", "native-crash"):
            stack = [line for line in last_lines if line.startswith("worker frame")]
            evidence = (*diagnosis.evidence, *stack)
            return Finding(
                kind=diagnosis.kind, message=what, evidence=evidence, advice=diagnosis.advice
            )
    killed = "The harness did not send that signal; the system does when memory runs out."
    advice = killed if failure.signal == signal.SIGKILL else diagnosis.advice
    return Finding(kind=kind, message=what, evidence=last_lines, advice=advice)


def _signal_name(number: int) -> str:
    return signal.Signals(number).name if number in set(signal.Signals) else f"signal {number}"


def _capped(failure: Failure, age: str) -> Finding:
    """A worker that needs too much from the start is too large; one that gets there has leaked."""
    memory = failure.message == "memory"
    cap = f"{failure.cap >> 20:,} MB of memory" if memory else f"{failure.cap:,} {failure.message}"
    too_large = memory and failure.inferences <= 10
    return Finding(
        kind="out-of-memory" if too_large else _CAPS[failure.message],
        message=f"the agent stopped the workers at {cap}, {age}, to protect the device",
        advice="Use fewer lanes, or raise the scenario's memory_cap_mb." if too_large else "",
    )
