"""Reads the whole record of an earlier run, and writes its report again."""

import json
from base64 import b64encode
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from harness.campaigns.bench.profiles import profiles
from harness.campaigns.matrix import past
from harness.core.details import Past
from harness.core.errors import UsageError
from harness.core.files import typed_path
from harness.core.record import Details, Record
from harness.core.run import Run
from harness.report.files import PAGE, REPORT_NAMES, SUMMARY, report_files
from harness.report.links import Links
from harness.report.summary import summary
from harness.scheduler.runs.salvage import salvage
from harness.scheduler.runs.tenancy import write_again
from harness.store import journal
from harness.store.results import Store


def stored_record(run: str | Run, store: Store | None = None) -> Record:
    """`run` is an id, a prefix of one, `latest`, or a run's folder, which needs no database."""
    if isinstance(run, str) and (Path(run) / journal.RUN_FILE).is_file():
        return journal.read(Path(run))
    return (store or Store()).record(run)


def recall(run: str | Run, store: Store | None = None) -> Record:
    """The record, with what a killed run or an older release did not store made up for."""
    record = stored_record(run, store)
    copies = {
        path: _own_file(record, journal.released_picture(path)) for path in record.picture_paths
    }
    pictures = {path: b64encode(it.read_bytes()).decode() for path, it in copies.items() if it}
    details = record.details or _details(record, store)
    return record.but(details=details, pictures=pictures | record.pictures).with_pictures()


def stored_summary(run: str) -> tuple[Path, dict[str, Any]]:
    """A run's folder, and what its `summary.json` says."""
    record = recall(run)
    folder, fields = record.run.folder, summary(record)
    with suppress(ValueError, LookupError):
        if record.run.ended and (path := _own_file(record, SUMMARY)):
            written = json.loads(path.read_bytes())
            # It names the folder in which it was written, wherever the run has moved since.
            fields = (
                written if _predates_details(record) else fields | {"folder": written["folder"]}
            )
    return folder, fields


def rewrite(run: str, out: Path | None = None) -> Path:
    """Gives the page's path. With `out`, the logs that the pages link to are copied there too."""
    salvage(store := Store())
    record = recall(run, store)
    run_id, home = record.run.id, record.run.folder
    folder = typed_path(out).absolute() if out else home
    in_place = folder.resolve() == home.resolve()
    if in_place and (holder := journal.holder(home)) not in (None, run_id):
        raise UsageError(f"{home} now holds run {holder}. Choose another folder with --out.")
    # Such a page is a document of its day, which the record of that release does not give.
    is_document = _predates_details(record) and record.run.kind in ("signoff", "investigate")
    is_signed = record.run.kind == "signoff" and record.run.ended
    if in_place and (is_signed or is_document) and _own_file(record, PAGE):
        return home / PAGE
    if in_place and is_signed:
        raise UsageError(
            f"sign-off {run_id} is finished, so its folder is not written again. "
            "Give --out DIR for a copy of its report."
        )
    logs = _own_files(record, (log for result in record.results for log in result.logs))
    files = {} if in_place else {name: path.read_bytes() for name, path in logs.items()}
    files |= report_files(record, Links({*logs, *REPORT_NAMES}))
    if is_document:
        files |= {
            name: path.read_bytes() for name, path in _own_files(record, REPORT_NAMES).items()
        }
    write_again(record.but(run=record.run.but(folder=folder)), files, store)
    return folder / PAGE


def _details(record: Record, store: Store | None) -> Details | None:
    run = record.run
    if run.kind == "bench" and journal.holder(run.folder) == run.id:
        return profiles(record.results, run.folder)
    if run.kind != "matrix":
        return None
    if run.ended and (saved := _own_file(record, journal.RELEASED_PAST)):
        try:
            return Past.model_validate_json(saved.read_bytes())
        except ValidationError:
            raise UsageError(
                f"{saved} is damaged. Delete it to compare with the runs in the database."
            ) from None
    store = store or Store()
    found = past.compare(run, record.results, store, past.earlier_nights(store, run))
    return found.but(lapses=()) if run.ended else found  # a finished run keeps its verdict


def _predates_details(record: Record) -> bool:
    return bool(record.run.ended) and not _own_file(record, journal.DETAILS_FILE)


def _own_file(record: Record, name: str) -> Path | None:
    return _own_files(record, [name]).get(name)


def _own_files(record: Record, names: Iterable[str]) -> dict[str, Path]:
    """Those of these that the run's folder has, unless it is another run's by now."""
    folder = record.run.folder.resolve()
    if journal.holder(folder) != record.run.id:
        return {}
    paths = {name: (folder / name).resolve() for name in names if ".." not in Path(name).parts}
    return {name: it for name, it in paths.items() if it.is_relative_to(folder) and it.is_file()}
