"""Failures that need no statistics: an error, a death, a hang, a cap that was reached."""

from collections.abc import Iterable

from harness.analysis.detectors import Detection, DetectorInput
from harness.analysis.diagnosis import diagnose
from harness.core.figures import plural
from harness.core.finding import Finding
from harness.core.observation import UNFAULTED, Call, Failure
from harness.core.result import Symptom
from harness.core.scenario import Check

ORDER = 30
WARMED_UP = 10  # inferences, by which a worker holds what it needs

_SYMPTOMS = {"death": Symptom.DEATH, "hang": Symptom.DEATH, "error": Symptom.ERROR}
# Linux's on every supported ABI, from 1. The host's own table may be another system's.
_SIGNALS = (
    *("HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2"),
    *("PIPE", "ALRM", "TERM", "STKFLT", "CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG"),
    *("XCPU", "XFSZ", "VTALRM", "PROF", "WINCH", "IO", "PWR", "SYS"),
)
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
    "files": Check.FILE_LEAK,
}


def detect(given: DetectorInput) -> Detection:
    failures = [each for each in given.observation.failures if each.phase in UNFAULTED]
    measured = {finding.kind for finding in given.earlier.findings}  # a leak that reached its cap
    findings = [each for each in map(explain, failures) if each.kind not in measured]
    return Detection(findings=findings, symptoms=symptoms(failures))


def symptoms(failures: Iterable[Failure]) -> list[Symptom]:
    return [_SYMPTOMS[each.kind] for each in failures if each.kind in _SYMPTOMS]


def explain(failure: Failure) -> Finding:
    last_lines = tuple(line for line in failure.log.splitlines() if line.strip())[-_EVIDENCE_LINES:]
    where = _DURING[failure.call] + ("" if failure.lane is None else f" on lane {failure.lane}")
    where += f" with inputs of shape {failure.new_shape}" if failure.new_shape else ""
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
    signal = _signal_name(failure.signal) if failure.signal else None
    if failure.kind == "error":
        kind, what = "unknown", f"an error {where}, {age}: {failure.message}"
    elif signal:
        kind = "illegal-instruction" if signal == "SIGILL" else "native-crash"
        what = f"the worker died of {signal} {where}, {age}"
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
    advice = killed if signal == "SIGKILL" else diagnosis.advice
    return Finding(kind=kind, message=what, evidence=last_lines, advice=advice)


def _signal_name(number: int) -> str:
    return f"SIG{_SIGNALS[number - 1]}" if 0 < number <= len(_SIGNALS) else f"signal {number}"


def _capped(failure: Failure, age: str) -> Finding:
    """A worker that needs too much from the start is too large; one that gets there has leaked."""
    memory = failure.message == "memory"
    cap = f"{failure.cap >> 20:,} MB of memory" if memory else f"{failure.cap:,} {failure.message}"
    too_large = memory and failure.inferences <= WARMED_UP
    return Finding(
        kind="out-of-memory" if too_large else _CAPS[failure.message],
        message=f"the agent stopped the workers at {cap}, {age}, to protect the device",
        advice="Use fewer lanes, or raise the scenario's memory_cap_mb." if too_large else "",
    )
