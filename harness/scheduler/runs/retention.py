"""Keeping stored runs within a size limit, oldest out first, and never a sign-off's evidence."""

import logging
import os
import time
from collections.abc import Iterable
from contextlib import suppress

from pydantic import ByteSize, TypeAdapter, ValidationError

from harness.config.shared import load_shared
from harness.core.cache import home_dir
from harness.core.errors import UsageError
from harness.core.files import replace_file
from harness.core.result import Status
from harness.core.run import Run
from harness.scheduler.leases.presence import is_running
from harness.store.folders import RunFolder
from harness.store.results import Store

log = logging.getLogger(__name__)

_DEFAULT_LIMIT = "20GB"
_EVERY_SECONDS = 3600


def keep_forever(runs: Iterable[str]) -> None:
    for run in runs:
        replace_file(home_dir() / "evidence" / run, "")


def size_limit(text: str | None = None) -> int:
    text = text or os.environ.get("HARNESS_KEEP") or _DEFAULT_LIMIT
    try:
        return TypeAdapter(ByteSize).validate_python(text)
    except ValidationError:
        raise UsageError(
            f'"{text}" is not a size. Write --keep or HARNESS_KEEP like 5GB.'
        ) from None


def prune_now_and_then(store: Store) -> None:
    """Measuring every run takes a while, so it is done at most once an hour."""
    limit, stamp = size_limit(), home_dir() / "pruned"
    if load_shared():
        return
    if not stamp.exists() or time.time() - stamp.stat().st_mtime > _EVERY_SECONDS:
        replace_file(stamp, "")
        if removed := prune(store, limit):
            log.info("removed %d old runs, to stay within HARNESS_KEEP", len(removed))


def prune(store: Store, limit: int, *, pretend: bool = False) -> dict[str, int]:
    """Remove runs until the rest fit in `limit` bytes. Gives the size of each one removed.

    The newest stays, and only a run's own files go. A run in a folder that the user chose with
    --out is neither counted nor removed.
    """
    if load_shared():
        raise UsageError("runs of many hosts are not pruned: any machine's sign-off may need them.")
    runs = store.runs()
    ours = [each for each in runs if each.run.folder.name == each.run.id]
    sizes = {each.run.id: _size(each.run) for each in ours}
    excess, removed = sum(sizes.values()) - limit, {}
    for listing in reversed(ours):
        run = listing.run
        if excess > 0 and sizes[run.id] and run != runs[0].run and not _is_needed(run):
            excess -= sizes[run.id]
            removed[run.id] = sizes[run.id]
            if not pretend:
                folder = RunFolder(run.folder, run.id)
                folder.discard(folder.own())
                with suppress(OSError):
                    run.folder.rmdir()
                # A failure stays on record without its logs, or pruning would clear a build's name.
                if not (listing.counts[Status.FAIL] or listing.counts[Status.XFAIL]):
                    store.forget(run.id)
    return removed


def _is_needed(run: Run) -> bool:
    return (
        run.kind == "signoff" or (home_dir() / "evidence" / run.id).exists() or is_running(run.id)
    )


def _size(run: Run) -> int:
    total = 0
    for name in RunFolder(run.folder, run.id).listed():
        with suppress(OSError):
            total += (run.folder / name).lstat().st_size
    return total
