"""The front page: where things stand, the runs, and the lab."""

from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from http import HTTPStatus

from flask import Blueprint, abort, request

from harness.core.errors import HarnessError
from harness.core.run import Verdict
from harness.report import listing
from harness.report.pages import render
from harness.report.site.links import SiteLinks
from harness.store.results import AXES, ListedRun, Store

Tables = Mapping[str, Sequence[Sequence[str]]]

PAGE_SIZE = 25

_CHOICES = ("kind", *AXES)
_FILTERS = ("search", "verdict", "suite", *_CHOICES)
_MOST_SUITES = 3
_MOST_WORDS = 20


def routes(store: Store, tables: Callable[[], Tables]) -> Blueprint:
    pages = Blueprint("front", __name__)

    @pages.get("/")
    def front() -> str:
        typed = {name: request.args.get(name, "").replace("\0", "").strip() for name in _FILTERS}
        filters = {name: value for name, value in typed.items() if value}
        if len(typed["search"].split()) > _MOST_WORDS:
            abort(HTTPStatus.BAD_REQUEST, f"Search for {_MOST_WORDS} words or fewer.")
        before = _before()
        found = store.runs(**filters, folder=None, before=before, limit=PAGE_SIZE + 1)
        is_home = not filters and not before
        return render(
            "site/front.html",
            SiteLinks(),
            listings=found[:PAGE_SIZE],
            has_more=len(found) > PAGE_SIZE,
            before=before,
            filters=filters,
            choices={name: store.names(name) for name in _CHOICES},
            verdicts=list(Verdict),
            latest=_latest(store) if is_home else [],
            tables=_lab(tables) if is_home else {},
            listing=listing,
            now=datetime.now(UTC),
        )

    return pages


def _lab(tables: Callable[[], Tables]) -> Tables:
    """A slip in `devices.yaml` must not take the stored runs off the site."""
    try:
        return tables()
    except HarnessError as error:
        return {"Devices": [("trouble",), (str(error),)]}


def _before() -> datetime | None:
    if not (text := request.args.get("before")):
        return None
    try:
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        abort(HTTPStatus.BAD_REQUEST, f'"{text}" is not a date. Write it like 2030-01-31.')


def _latest(store: Store) -> list[ListedRun]:
    """The last sign-off, the last night of each recent matrix suite, and the last stress run."""
    suites: dict[str | None, ListedRun] = {}
    for each in store.runs(kind="matrix", limit=10):
        suites.setdefault(each.run.suite, each)
    nights = list(suites.values())[:_MOST_SUITES]
    return [*store.runs(kind="signoff", limit=1), *nights, *store.runs(kind="stress", limit=1)]
