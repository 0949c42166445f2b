"""The pages of one run: its report, its history, each of its cases, and its files."""

from collections.abc import Callable, Sequence
from http import HTTPStatus
from typing import NamedTuple

from flask import Blueprint, Response, abort, g, request, send_file

from harness.analysis.matrix.changes import UNTESTED, WORKING
from harness.analysis.side_by_side import differences, pairs
from harness.core.details import Past
from harness.core.errors import UsageError
from harness.core.record import Record
from harness.core.result import Result
from harness.core.run import Run
from harness.report import files, history
from harness.report.cases import sheets
from harness.report.headline import caveats_of
from harness.report.matrix.page import history_page
from harness.report.pages import render
from harness.report.site.links import SiteLinks
from harness.store.results import Brief, Store
from harness.store.run_files import RunFiles

_RUNS = 30  # in a case's history
_MOST_RUNS = 400  # in which to look for the start of a failure
_PAGES = (files.PAGE, "history.html")
_BINARY = (".npy", ".png")


class Onset(NamedTuple):
    """When a case began to fail."""

    first: Run
    times: int  # that it has failed since
    last_good: Run | None


def routes(store: Store, recall: Callable[[Run], Record]) -> Blueprint:
    pages = Blueprint("run", __name__, url_prefix="/runs/<run_id>")

    @pages.get("/")
    def report(run_id: str) -> str:
        record = recall(find(store, run_id))
        return files.page(record, SiteLinks(record.run.id, RunFiles(record.run), store.has))

    @pages.get("/history")
    def nights(run_id: str) -> str:
        record = recall(find(store, run_id))
        if not isinstance(record.details, Past):
            abort(
                HTTPStatus.NOT_FOUND, "Only a matrix has a history. Each case's page has its own."
            )
        return history_page(record, record.details, SiteLinks(record.run.id, has=store.has))

    @pages.get("/case")
    def case(run_id: str) -> str:
        run, name = find(store, run_id), request.args.get("id", "").replace("\0", "")
        if not (found := store.results(run.id, [name])):
            abort(HTTPStatus.NOT_FOUND, f'Run {run.id} has no case "{name}".')
        return _case_page(store, store.completed(Record(run=run, results=found)))

    @pages.get("/files")
    def folder(run_id: str) -> str:
        here = RunFiles(run := find(store, run_id))
        return render("site/files.html", SiteLinks(run.id, here), run=run, sizes=here.sizes())

    @pages.get("/<path:name>")
    def file(run_id: str, name: str) -> Response:
        run = find(store, run_id)
        if not (path := RunFiles(run).path(name)):
            abort(HTTPStatus.NOT_FOUND, f'Run {run.id} has no file "{name}" on this host.')
        if "download" in request.args or name.endswith(_BINARY):
            return send_file(path, "application/octet-stream", as_attachment=True)
        # A log is a device's text, and must never be taken for a page.
        return send_file(path, "text/html" if name in _PAGES else "text/plain")

    return pages


def find(store: Store, name: str) -> Run:
    """Only in the database: an address never names a folder."""
    try:
        run = store.run(name.replace("\0", "\N{REPLACEMENT CHARACTER}"))
    except UsageError:
        abort(HTTPStatus.NOT_FOUND, f'No one run is named "{name}". It may have been pruned.')
    g.run = run.id  # for an error's way back
    return run


def _case_page(store: Store, record: Record) -> str:
    run, (result,) = record.run, record.results
    seen = store.case_history(result.case.id, until=run.started, limit=_MOST_RUNS)
    onset = _onset(seen)
    changed = []
    if onset and onset.last_good:
        ends = (store.results(it.id, [result.case.id]) for it in (onset.last_good, onset.first))
        changed = differences(pairs(*ends))
    recent = seen[:_RUNS][::-1]
    runs = [each for each, _ in recent]
    return render(
        "site/case.html",
        SiteLinks(run.id, RunFiles(record.run)),
        record=record,
        result=result,
        sheets=sheets(record),
        caveats=caveats_of([result]),
        onset=onset,
        looked_at=len(seen),
        changed=changed,
        runs=runs,
        strip=history.strip(result.case.id, "", runs, (history.mark(it) for _, it in recent)),
        medians={n: it.p50_ms for n, (_, it) in enumerate(recent, 1) if it.p50_ms},
        elsewhere=_on_each_device(store, run, result),
    )


def _onset(seen: Sequence[tuple[Run, Brief]]) -> Onset | None:
    """None unless the case fails in the newest of these runs."""
    if seen[0][1].outcome in WORKING | UNTESTED:
        return None
    failing: list[Run] = []
    for run, brief in seen:
        if brief.outcome in WORKING:
            return Onset(failing[-1], len(failing), run)
        if brief.outcome not in UNTESTED:
            failing.append(run)
    return Onset(failing[-1], len(failing), None)


def _on_each_device(store: Store, run: Run, result: Result) -> Sequence[Result]:
    """The same case on every device that the run tried it on."""
    ids = [result.case.but(device=device).id for device in store.names("device")]
    return sorted(store.results(run.id, ids), key=lambda each: each.case.device)
