"""A failure that a killed run had seen, but not yet recorded. A failure once seen stays."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from harness.agent.execute import recall
from harness.analysis.judge import judge
from harness.core.build import PlaceTraits
from harness.core.cache import home_dir
from harness.core.case import Case
from harness.core.data import Frozen
from harness.core.digest import digest_of
from harness.core.errors import LabError
from harness.core.files import replace_file
from harness.core.result import Provenance, Result
from harness.scheduler.leases.presence import is_running
from harness.scheduler.observe.goldens import QUIET_FOLDER
from harness.scheduler.result import result_of
from harness.scheduler.runs.folder_lease import stored_run
from harness.store.folders import RunFolder
from harness.store.results import Store

_KILLED = "the run was killed during this case, which is judged by what it had shown until then"


class PendingCase(Frozen):
    """All that it takes to judge a case from its events."""

    run: str
    case: Case  # scrubbed
    known: Provenance
    place: PlaceTraits
    started: datetime


def note(pending: PendingCase) -> None:
    """Say that a case is about to be tried. The note stays until its result is stored."""
    replace_file(_note(pending.run, pending.case), pending.model_dump_json())


def settle(run: str, case: Case) -> None:
    _note(run, case).unlink(missing_ok=True)


def salvage(store: Store) -> None:
    """Record the failures that were under way in runs that are no longer going on."""
    for path in _notes().glob("[!.]*.json"):
        with suppress(FileNotFoundError, ValueError):  # another command may be doing the same
            pending = PendingCase.model_validate_json(path.read_bytes())
            if is_running(pending.run):
                continue
            run = stored_run(store, pending.run)
            folder = run and RunFolder.at(run.folder)
            if folder and folder.run == pending.run and (result := _failure(pending, folder)):
                store.add(pending.run, result)
            path.unlink()


def _failure(pending: PendingCase, folder: RunFolder) -> Result | None:
    case, build = pending.case, pending.known.build
    assert build
    main = folder.path / case.folder
    for logs in (main, *sorted(main.glob(f"{QUIET_FOLDER}*"))):
        with suppress(LabError):
            seen = recall(logs) if logs.is_dir() else None
            judgement = seen and judge(seen, case, build.capabilities, pending.place)
            if judgement and judgement.findings:
                kept = folder.own(under=case.folder)
                judgement = judgement.but(notes=(*judgement.notes, _KILLED))
                last = max((folder.path / name).stat().st_mtime for name in kept)
                return result_of(case, pending.known, judgement, logs=kept).but(
                    started=pending.started, ended=datetime.fromtimestamp(last, UTC)
                )
    return None


def _note(run: str, case: Case) -> Path:
    return _notes() / f"{run}-{digest_of(case.id)[:16]}.json"


def _notes() -> Path:
    return home_dir() / "pending"
