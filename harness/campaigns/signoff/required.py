"""How a required case has ended, by its own suite's expectations and not another's."""

from harness.analysis.detectors import faults, pacing
from harness.analysis.verdict import status_of
from harness.campaigns.signoff.evidence import PASSED, Evidence, Stored
from harness.core.case import Case
from harness.core.result import Result, Status


def settling(evidence: Evidence, case: Case) -> Stored | None:
    """The newest result that says something of the case."""
    return next((each for each in evidence.of_case(case) if not _is_empty(each.result)), None)


def has_worked(result: Result) -> bool:
    """Not so for a pass whose fault takes no effect on the device."""
    return result.status in PASSED and faults.INEFFECTIVE not in result.inconclusive


def is_expected_failure(case: Case, result: Result) -> bool:
    return status_of(case.expect, result) == Status.XFAIL


def _is_empty(result: Result) -> bool:
    """A pass that compared no output, or made too few requests for its bound, shows nothing."""
    checked = result.metrics.checked or result.labelled
    return has_worked(result) and (not checked or pacing.KIND in result.inconclusive)
