"""Keeping stored runs within a size limit, oldest out first, and never a sign-off's evidence."""

import logging
import os
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pydantic import ByteSize, TypeAdapter, ValidationError

from harness.config.shared import load_shared
from harness.core.cache import home_dir
from harness.core.errors import UsageError
from harness.core.files import replace_file
from harness.core.result import Status
from harness.core.run import Run
from harness.scheduler.leases.presence import is_running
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

    A folder that the user chose with --out is theirs, and is neither counted nor removed.
    """
    if load_shared():
        raise UsageError("runs of many hosts are not pruned: any machine's sign-off may need them.")
    ours = [each for each in store.runs() if each.run.folder.name == each.run.id]
    sizes = {each.run.id: _size(each.run.folder) for each in ours}
    excess, removed = sum(sizes.values()) - limit, {}
    for listing in reversed(ours[1:]):  # the newest always stays
        run = listing.run
        if excess > 0 and sizes[run.id] and not _is_needed(run):
            excess -= sizes[run.id]
            removed[run.id] = sizes[run.id]
            if not pretend:
                shutil.rmtree(run.folder, ignore_errors=True)
                # A failure stays on record without its logs, or pruning would clear a build's name.
                if not (listing.counts[Status.FAIL] or listing.counts[Status.XFAIL]):
                    store.forget(run.id)
    return removed


def _is_needed(run: Run) -> bool:
    return (
        run.kind == "signoff" or (home_dir() / "evidence" / run.id).exists() or is_running(run.id)
    )


def _size(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                total += Path(parent, name).lstat().st_size
    return total
