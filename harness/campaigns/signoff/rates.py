"""Holding a rate to a limit, for the gates that count trials."""

from harness.analysis.statistics.binomial import lower_bound, more_needed, upper_bound
from harness.core.signoff import GateState


def state_of_rate(
    failures: int, trials: int, limit: float, confidence: float
) -> tuple[GateState, int | None]:
    """Whether a rate is shown to be under or over the limit, or else how many trials are short."""
    if upper_bound(failures, trials, confidence) <= limit:
        return GateState.MET, None
    if lower_bound(failures, trials, confidence) > limit:
        return GateState.FAILED, None
    return GateState.UNPROVEN, more_needed(failures, trials, limit, confidence)


def as_percent(share: float) -> str:
    """With three significant digits, since a limit may be 0.001%."""
    return f"{share * 100:.3g}%"
