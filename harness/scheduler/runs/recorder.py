"""Keeps one run's record as it grows: in the store, and in the run's folder."""

import json
from collections.abc import Mapping, Sequence

from harness.core.case import Case
from harness.core.record import Details, Record
from harness.core.result import Result
from harness.core.run import Run
from harness.report import manifest
from harness.report.files import report_files, report_names
from harness.scheduler.runs import resumption
from harness.scheduler.runs.folder_lease import FolderLease
from harness.scheduler.runs.retention import prune_now_and_then
from harness.store import journal
from harness.store.results import Store


class Recorder:
    def __init__(
        self,
        run: Run,
        store: Store,
        earlier: Sequence[Result] | None = None,
        *,
        joined: bool = False,
    ) -> None:
        """A resumed run has `earlier` results. A `joined` one is begun and ended elsewhere."""
        self.run, self._store = run, store
        self.results = list(earlier or ())
        self._manifest = (manifest.NAME,) if run.kind == "signoff" else ()
        self._report = (*report_names(run.kind), *self._manifest)
        names = (*self._report, *journal.NAMES, resumption.INPUTS_FILE)
        self._lease = FolderLease(run, names, store)
        if not joined:
            self._lease.check()
        self.folder = self._lease.folder
        self._resumed, self._begun, self._joined = earlier is not None, joined, joined
        self._inputs = resumption.kept_inputs(self.folder, self.results) if self._resumed else {}
        self._before = dict(self._inputs)

    def take_folder(self, cases: Sequence[Case] = ()) -> None:
        """From here on, a kill leaves no earlier run's report to stand in for this one's."""
        if not self._begun:
            self._lease.take()
        self.folder.require_room((), (case.folder for case in cases))

    def note_inputs(self, inputs: Mapping[str, str]) -> None:
        """Refuse those that have changed since the run stopped, and keep the rest for next time."""
        resumption.require_unchanged(self._before, inputs, self.run.id)
        if new := inputs.keys() - self._inputs.keys():
            self._inputs |= {name: inputs[name] for name in new}
            if self._begun:
                self._write_inputs()

    def begin(self) -> None:
        if self._begun:
            return
        self.take_folder()
        self._begun = True
        prune_now_and_then(self._store)
        self.folder.begin()
        self.folder.discard(self.folder.own(among={*self._report, journal.DETAILS_FILE}))
        self.folder.reserve([journal.RUN_FILE, journal.RESULTS_FILE])
        self._write_inputs()
        if self._resumed:
            self._store.reopen(self.run.id)
        self._store.save_run(self.run)

    def add(self, result: Result) -> None:
        self._store.add(self.run.id, result)

    def finish(
        self, details: Details | None, conclusions: Sequence[str], *, interrupted: bool
    ) -> Record:
        """End the run, with the results of any process that joined it, and write its report."""
        self.begin()
        ours = {result.case.id: result for result in self.results}
        others = [name for name in self._store.briefs(self.run.id) if name not in ours]
        results = (*ours.values(), *self._store.results(self.run.id, others))
        record = Record(run=self.run, results=results)
        record = record.finished(details, conclusions, interrupted=interrupted)
        self.run = record.run
        self.folder.reserve(journal.NAMES)
        self._store.finish(record)
        self.folder.adopt(journal.NAMES)
        self.folder.write(report_files(record))
        # A sign-off's manifest covers the ledger, so it is entered there before it is written.
        self.folder.reserve(self._manifest)
        return record

    def close(self) -> None:
        if not self._begun:
            self._lease.give_back()
        self._lease.release()

    def _write_inputs(self) -> None:
        if self._inputs and not self._joined:
            content = json.dumps(self._inputs, indent=2).encode()
            self.folder.write({resumption.INPUTS_FILE: content})
