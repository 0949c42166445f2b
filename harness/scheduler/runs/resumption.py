"""Going on with a run that was killed, cancelled, or let down by the lab."""

import json
import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress

from harness.core.case import Case
from harness.core.digest import digest_of
from harness.core.errors import LabError, NotApplicableError, StageError, UsageError
from harness.core.record import Record
from harness.core.result import Outcome, Result
from harness.core.scrubbing import scrubbed_case
from harness.scheduler.leases.presence import is_running
from harness.scheduler.prepare.preparer import Preparer
from harness.scheduler.runs.folder_lease import kept_folder
from harness.store.folders import RunFolder
from harness.store.results import Store

log = logging.getLogger(__name__)

INPUTS_FILE = "inputs.json"
Inputs = dict[str, str]  # a digest of each thing that a run tests, by its name in words


def unfinished(store: Store, name: str, kind: str) -> Record:
    """The run as if it were still going on, with the results that are verdicts. Those stay."""
    run = store.record(name).run
    if run.kind != kind:
        raise UsageError(f"{run.id} is a {run.kind} run. Resume it with `harness {run.kind}`.")
    if is_running(run.id):
        raise UsageError(f"{run.id} is still going on. `harness cancel {run.id}` stops it.")
    if kind == "signoff" and run.ended and not run.interrupted:
        raise UsageError(f"{run.id} is a finished sign-off. Start a new one: it reuses evidence.")
    record = store.record(run.id)
    results = [each for each in record.results if each.outcome != Outcome.NOT_RUN]
    log.info("resuming %s, where %d cases are done", run.id, len(results))
    run = record.run.but(ended=None, interrupted=False, ruling=None, conclusions=())
    if (holder := RunFolder.at(run.folder)) and holder.run != run.id:
        run = run.but(folder=kept_folder(run.id))
        store.move(run.id, run.folder)
    return Record(run=run, results=results)


def inputs_of(cases: Sequence[Case], preparer: Preparer) -> Inputs:
    """What cannot be had just now is left out. Its cases will say why."""
    found: Inputs = {}
    once = {(it.build, it.converter, it.model.name, it.export, _samples(it)): it for it in cases}
    for case in (each for it in once.values() for each in (it, *it.neighbours)):
        with suppress(LabError, NotApplicableError, StageError):
            found[f"the build {case.build}"] = preparer.runtime(case).build.sha256
            if case.converter:
                found[f"the build {case.converter}"] = preparer.converter(case).build.sha256
            source = preparer.source(case)
            model = f"{case.model.name} ({source.export})"
            found[f"the model {model}"] = source.sha256
            samples = f"the set of samples of {model} on {case.build}{_samples(case)}"
            found[samples] = preparer.workload(case).sha256
    return found


def suite_of(cases: Sequence[Case]) -> Inputs:
    """Whichever device stands in for another, and in whatever order the cases run."""
    each = {digest_of(scrubbed_case(case).but(device="", locations={})) for case in cases}
    return {"the suite, or a setting of its cases,": digest_of(sorted(each))}


def kept_inputs(folder: RunFolder, earlier: Sequence[Result]) -> Inputs:
    """Those of a stopped run. Its results tell some of them, even where its folder is gone."""
    found = {f"the build {it.case.build}": it.build.sha256 for it in earlier if it.build}
    for result in earlier:
        if source := result.source:
            found[f"the model {result.case.model.name} ({source.export})"] = source.sha256
    if folder.own(among={INPUTS_FILE}):
        found |= json.loads((folder.path / INPUTS_FILE).read_bytes())
    return found


def require_unchanged(before: Mapping[str, str], now: Mapping[str, str], run: str) -> None:
    for what, digest in now.items():
        if before.get(what, digest) != digest:
            raise UsageError(
                f"{what} has changed since {run} stopped, and one report must not mix the two. "
                "Start a new run."
            )


def _samples(case: Case) -> str:
    shapes = "".join(f", {name}={'x'.join(map(str, it))}" for name, it in case.shapes.items())
    return shapes + (", in many shapes" if case.scenario.vary_shapes else "")
