"""Reads the whole record of an earlier run, and writes its report again."""

import json
from base64 import b64encode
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
from harness.report.files import PAGE, SUMMARY, report_files, report_names
from harness.report.links import Links
from harness.report.summary import summary
from harness.scheduler.runs.folder_lease import write_again
from harness.scheduler.runs.salvage import salvage
from harness.store import journal
from harness.store.results import Store
from harness.store.run_files import RunFiles


def salvaged_store() -> Store:
    """The store, with the failures that killed runs had seen and not yet recorded."""
    salvage(store := Store())
    return store


def stored_record(run: str | Run, store: Store | None = None) -> Record:
    """`run` is an id, a prefix of one, `latest`, or a run's folder, which needs no database."""
    if isinstance(run, str) and (Path(run) / journal.RUN_FILE).is_file():
        return journal.read(Path(run))
    return (store or salvaged_store()).record(run)


def recall(run: str | Run, store: Store | None = None) -> Record:
    """The record, with what a killed run or an older release did not store made up for."""
    record = stored_record(run, store)
    here = RunFiles(record.run)
    names = {journal.released_picture(path): path for path in record.picture_paths}
    pictures = {names[name]: b64encode(png).decode() for name, png in here.read(names).items()}
    details = record.details or _details(record, here, store)
    return record.but(details=details, pictures=pictures | record.pictures).with_pictures()


def stored_summary(run: str) -> tuple[Path, dict[str, Any]]:
    """A run's folder, and what its `summary.json` says."""
    record = recall(run)
    here, fields = RunFiles(record.run), summary(record)
    with suppress(ValueError, LookupError):
        written = json.loads(here.read([SUMMARY])[SUMMARY])
        if record.run.ended and (_is_document(record) or journal.DETAILS_FILE not in here):
            fields = written  # as an older release wrote it
        else:
            fields["folder"] = written["folder"]  # where it was written, wherever it is now
    return record.run.folder, fields


def rewrite(run: str, out: Path | None = None) -> Path:
    """Gives the page's path. With `out`, the logs that the pages link to are copied there too."""
    store = salvaged_store()
    record = recall(run, store)
    run_id, home, here = record.run.id, record.run.folder, RunFiles(record.run)
    folder = typed_path(out).absolute() if out else home
    in_place = folder.resolve() == home.resolve()
    if in_place and (holder := journal.holder(home)) not in (None, run_id):
        raise UsageError(f"{home} now holds run {holder}. Choose another folder with --out.")
    is_signed = record.run.kind == "signoff" and record.run.ended
    if in_place and (is_signed or _is_document(record)) and PAGE in here:
        return home / PAGE
    if in_place and is_signed:
        raise UsageError(
            f"sign-off {run_id} is finished, so its folder is not written again. "
            "Give --out DIR for a copy of its report."
        )
    logs = [log for result in record.results for log in result.logs if log in here]
    files = {
        **({} if in_place else here.read(logs)),
        **report_files(record, Links({*logs, *report_names(record.run.kind)})),
        **(here.read(report_names(record.run.kind)) if _is_document(record) else {}),
    }
    write_again(record.but(run=record.run.but(folder=folder)), files, store)
    return folder / PAGE


def _is_document(record: Record) -> bool:
    """Whether its report says more than the record does, as some of release 0.1.0 do."""
    ended_bare = record.run.ended is not None and record.details is None
    return ended_bare and record.run.kind in ("signoff", "investigate")


def _details(record: Record, here: RunFiles, store: Store | None) -> Details | None:
    run = record.run
    if run.kind == "bench" and journal.RUN_FILE in here:
        return profiles(record.results, run.folder)
    if run.kind != "matrix":
        return None
    if run.ended and (saved := here.path(journal.RELEASED_PAST)):
        try:
            return Past.model_validate_json(saved.read_bytes())
        except ValidationError:
            raise UsageError(
                f"{saved} is damaged. Delete it to compare with the runs in the database."
            ) from None
    store = store or Store()
    found = past.compare(run, record.results, store, past.earlier_nights(store, run))
    return found.but(lapses=()) if run.ended else found  # a finished run keeps its verdict
