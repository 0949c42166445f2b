"""Many cases on many devices: the devices in parallel, each taking its cases in order."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from harness.core.case import Case
from harness.core.result import Outcome, Result
from harness.scheduler.case import INTERRUPTED, Context, not_run, run_case
from harness.scheduler.station import Station


def dispatch(
    cases: Sequence[Case],
    stations: Mapping[str, Station],
    context: Context,
    keep: Callable[[Result], None],
    *,
    budget: float | None = None,
    pooled: bool = False,
) -> list[Result]:
    """Run the cases, hand each result to `keep` as it comes, and give them in the cases' order.

    No case starts after `budget` seconds. With `pooled`, the time of a case that turns out not to
    apply goes to the device's next one.
    """
    deadline = time.monotonic() + (math.inf if budget is None else budget)
    queues: dict[str, list[int]] = defaultdict(list)
    for index, case in enumerate(cases):
        queues[case.device].append(index)
    results: dict[int, Result] = {}

    def serve(device: str) -> None:
        station, spare = stations[device], 0.0
        for index in queues[device]:
            case = cases[index]
            if spare:
                case = case.but(scenario=case.scenario.but(duration=case.scenario.duration + spare))
            if context.cancel.is_set():
                result = not_run(case, station, INTERRUPTED)
            elif time.monotonic() >= deadline:
                result = not_run(case, station, "the time budget was used up")
            else:
                context.watcher.began(case)
                result = run_case(case, station, context)
            unused = pooled and result.outcome == Outcome.NOT_APPLICABLE
            spare = case.scenario.duration if unused else 0
            keep(result)
            results[index] = result
            context.watcher.ended(result)

    def serve_or_stop_all(device: str) -> None:
        try:
            serve(device)
        except BaseException:
            context.cancel.set()
            raise

    context.watcher.planned(cases)
    with ThreadPoolExecutor(max_workers=max(1, len(queues))) as pool:
        list(pool.map(serve_or_stop_all, queues))
    return [results[index] for index in range(len(cases))]
