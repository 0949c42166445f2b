"""What Android itself recorded of a case that failed."""

from contextlib import suppress
from pathlib import Path

from harness.analysis.diagnosis import diagnose
from harness.core.device import Health
from harness.core.errors import LabError
from harness.core.files import replace_file
from harness.core.result import Judgement
from harness.core.secrets import redact
from harness.devices.connection import Connection
from harness.store.folders import announce

UNNAMED = ("none", "unknown", "native-crash")  # kinds that say no more than "it failed"


def keep_system_logs(connection: Connection, before: Health, folder: Path) -> str:
    """Write them into the case's folder, if the device still answers, and give their text."""
    logs = {}
    with suppress(LabError):
        logs = connection.system_logs(before.clock) if before.clock else {}
    for name, text in logs.items():
        replace_file(announce(folder / name), redact(text))
    return "".join(logs.values())


def explained(judgement: Judgement, system_log: str) -> Judgement:
    """A death that the worker's own log leaves open, named by what the system wrote."""
    # Any phone kills apps all day, so only here, among our own lines, does a kill mean anything.
    if kills := [line for line in system_log.splitlines() if "lowmemorykiller" in line]:
        advice = "Android killed the worker to free memory. Use fewer lanes, or a smaller shape."
        named = {"kind": "out-of-memory", "evidence": kills, "advice": advice}
    elif (found := diagnose(system_log)).kind not in UNNAMED:
        named = {"kind": found.kind, "evidence": found.evidence, "advice": found.advice}
    else:
        return judgement
    return judgement.but(
        findings=[f.but(**named) if f.kind in UNNAMED else f for f in judgement.findings]
    )
