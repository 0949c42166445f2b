"""Going on with a run that was killed, cancelled, or let down by the lab."""

import logging
from collections.abc import Mapping, Sequence

from harness.core.case import Case
from harness.core.errors import UsageError
from harness.core.record import Record
from harness.core.result import Outcome, Result
from harness.scheduler.leases.presence import is_running
from harness.scheduler.prepare.preparer import Preparer
from harness.store.results import Store

log = logging.getLogger(__name__)


def unfinished(store: Store, name: str, kind: str) -> Record:
    """The run as if it were still going on, with the results that are verdicts. Those stay."""
    run = store.record(name).run
    if run.kind != kind:
        raise UsageError(f"{run.id} is a {run.kind} run. Resume it with `harness {run.kind}`.")
    if is_running(run.id):
        raise UsageError(f"{run.id} is still going on. `harness cancel {run.id}` stops it.")
    results = [each for each in store.record(run.id).results if each.outcome != Outcome.NOT_RUN]
    log.info("resuming %s, where %d cases are done", run.id, len(results))
    return Record(run=run.but(ended=None, interrupted=False), results=results)


def earlier_result(
    case: Case, team: Sequence[str], earlier: Mapping[str, Result], preparer: Preparer
) -> Result | None:
    """What the case came to before, on its device or on one that stood in."""
    for device in team if earlier else ():
        if result := earlier.get(case.but(device=device).id):
            if result.build and result.build.sha256 != preparer.runtime(case).build.sha256:
                raise UsageError(
                    f"{case.build} has changed since {result.case.id} ran, and a run must test "
                    "one build. Start a new run."
                )
            return result
    return None
