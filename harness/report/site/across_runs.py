"""The pages that span runs: two runs side by side, and each device and model over time."""

from collections.abc import Sequence
from http import HTTPStatus
from typing import Any

from flask import Blueprint, abort, request

from harness.core.run import Run
from harness.report import comparison, history
from harness.report.pages import render
from harness.report.site.links import SiteLinks
from harness.report.site.one_run import find
from harness.store.results import ListedRun, Store

_RUNS = 30
_MOST_STRIPS = 200
_REGULAR = ("matrix", "stress", "pytest")  # the kinds of run whose cases come again and again


def routes(store: Store) -> Blueprint:
    pages = Blueprint("across", __name__)

    @pages.get("/compare")
    def compare() -> str:
        before, after = _chosen(store)
        both = before and after and (store.record(before), store.record(after))
        return render(
            "site/compare.html",
            SiteLinks(),
            before=before,
            after=after,
            found=both and comparison.Comparison.of(*both),
            recent=store.runs(limit=100),
            words=comparison,
        )

    @pages.get("/<any(device, model):axis>s")
    def index(axis: str) -> str:
        latest = {name: store.runs(**_only(axis, name), limit=1)[0] for name in store.names(axis)}
        here = {name: store.briefs(it.run.id, **_only(axis, name)) for name, it in latest.items()}
        return render("site/index.html", SiteLinks(), axis=axis, latest=latest, briefs=here)

    @pages.get("/<any(device, model):axis>")
    def over_time(axis: str) -> str:
        name = request.args.get("name", "").replace("\0", "")
        if not name or not (listings := store.runs(**_only(axis, name), limit=_RUNS)):
            abort(HTTPStatus.NOT_FOUND, f'No stored run has the {axis} "{name}".')
        return _over_time_page(store, axis, name, listings)

    return pages


def _only(axis: str, name: str) -> dict[str, Any]:
    return {axis: name}


def _chosen(store: Store) -> tuple[Run | None, Run | None]:
    """A and B. Two ticked runs are taken oldest first, and B alone with the last run like it."""
    if ticked := request.args.getlist("run"):
        if len(ticked) > 2:
            abort(HTTPStatus.BAD_REQUEST, f"Tick two runs to compare, not {len(ticked)}.")
        *others, after = sorted((find(store, name) for name in ticked), key=lambda it: it.started)
        before = next(iter(others), None)
    else:
        before, last = (find(store, it) if (it := request.args.get(key)) else None for key in "ab")
        if last is None:
            return before, None
        after = last
    if before is None:
        earlier = store.runs(kind=after.kind, suite=after.suite, before=after.started, limit=1)
        before = earlier[0].run if earlier else None
    return before, after


def _over_time_page(store: Store, axis: str, name: str, listings: Sequence[ListedRun]) -> str:
    regular = [
        it.run
        for kind in _REGULAR
        for it in store.runs(**_only(axis, name), kind=kind, limit=_RUNS)
    ]
    runs = sorted(regular, key=lambda run: run.started)[-_RUNS:]
    every = {run.id: run for run in (*runs, *(each.run for each in listings))}
    briefs = {run: store.briefs(run, **_only(axis, name)) for run in every}
    strips = [
        history.strip(case, case, runs, (history.mark(briefs[run.id].get(case)) for run in runs))
        for case in sorted({case for run in runs for case in briefs[run.id]})
    ]
    failing = [it for it in strips if it.is_failing]
    changed = [it for it in strips if not it.is_failing and not it.is_steady]
    steady = [it for it in strips if not it.is_failing and it.is_steady]
    newest = next((each.run for each in listings if briefs[each.run.id]), listings[0].run)
    return render(
        "site/over_time.html",
        SiteLinks(),
        axis=axis,
        name=name,
        listings=listings,
        briefs=briefs,
        runs=runs,
        groups={"Failing now": failing, "Changed": changed, "Steady": steady},
        most=_MOST_STRIPS,
        sample=store.results(newest.id, list(briefs[newest.id])[:20]),
    )
