"""A percentile of one lane's calls is under a limit.

The 99th percentile is under it if under 1% of calls are over it, which is a rate to bound.
"""

from collections.abc import Iterator

from harness.campaigns.signoff import timing
from harness.campaigns.signoff.rates import state_of_rate
from harness.campaigns.signoff.review import Assessment, Review
from harness.core.figures import number

_LONGEST_TIMING = 120


def latency(review: Review) -> Iterator[Assessment]:
    if not (limit := review.gates.latency):
        return
    found = timing.timed(review)
    counted = [each for each in found if timing.tells_time(each.result)]
    if review.emulated and not counted:
        yield timing.EMULATED
        return
    results = [each.result for each in counted]
    latencies = [result.metrics.latency for result in results if result.metrics.latency]
    buckets = sorted((min(top, it.max), count) for it in latencies for top, count in it.histogram)
    calls = sum(count for _, count in buckets)
    slow = sum(count for top, count in buckets if top > limit.under * 1000)
    share = limit.percentile / 100
    state, more = state_of_rate(slow, calls, 1 - share, review.policy.confidence)
    measured = f"{number(_quantile(buckets, share))} ms in {calls:,} calls" if calls else "unknown"
    message = f"p{limit.percentile:g} is {measured}, and the limit is {limit.under * 1000:g} ms"
    if any(result.facts and result.facts.android for result in results):
        message += " (measured from the adb shell, not inside an app)"
    if not more:
        yield Assessment(state, message, cases=[each.ref for each in counted])
        return
    duration = max(2, 1.5 * more * (_quantile(buckets, 0.5) if calls else 0) / 1000)
    wanted = [review.deliverable.case(timing.TIMING.but(duration=min(duration, _LONGEST_TIMING)))]
    if timing.has_just_slept(review, found):
        yield timing.ASLEEP
    elif found and not counted:
        yield timing.ASLEEP._replace(wanted=wanted)
    else:
        spent = sum(result.metrics.seconds for result in results) >= _LONGEST_TIMING
        message += f". {more:,} more calls are needed, all within it"
        yield Assessment(state, message, () if spent else wanted, more_needed=more)


def _quantile(buckets: list[tuple[float, int]], share: float) -> float:
    left = share * sum(count for _, count in buckets)
    return next(top for top, count in buckets if (left := left - count) <= 0)
