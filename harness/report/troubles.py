"""What went wrong unexpectedly, gathered by kind so that one cause is told once."""

from collections.abc import Sequence

from harness.core.finding import Finding
from harness.core.result import Result, Status


def troubles(results: Sequence[Result]) -> list[tuple[Finding, list[Result]]]:
    """A first finding with every case that has its kind; lab faults last, and device by device."""
    groups: dict[tuple[str, str], tuple[Finding, list[Result]]] = {}
    for status in (Status.FAIL, Status.ERROR):
        for result in (each for each in results if each.status is status):
            device = result.case.device if status is Status.ERROR else ""
            for finding in result.findings:
                _, same = groups.setdefault((device, finding.kind), (finding, []))
                if not same or same[-1] is not result:
                    same.append(result)
    return list(groups.values())
