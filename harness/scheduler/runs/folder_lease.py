"""Taking a folder for a run: one run at a time, and the run that had it before is kept."""

import errno
import fcntl
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

from harness.core.cache import home_dir
from harness.core.errors import UsageError
from harness.core.files import replace_file
from harness.core.record import Record
from harness.core.run import Run
from harness.scheduler.leases.presence import is_running
from harness.store import journal
from harness.store.folders import LEDGER, RunFolder
from harness.store.results import Store

SIGNOFF = "signoff"


def stored_run(store: Store, run: str) -> Run | None:
    with suppress(UsageError):
        if (found := store.run(run)).id == run:
            return found
    return None


def kept_folder(run: str) -> Path:
    """Where a run's files go when another run is given its folder."""
    return home_dir() / "runs" / run


class FolderLease:
    """A run's hold on its folder, from `check` to `release`."""

    def __init__(self, run: Run, names: Iterable[str], store: Store) -> None:
        """`names` are the files that a run of this kind writes."""
        self.folder = RunFolder(run.folder, run.id)
        self._run, self._names, self._store = run, [*names, LEDGER], store
        self._lock: int | None = None
        self._made = False
        self._moved: RunFolder | None = None

    def check(self, cases: Iterable[str] = ()) -> None:
        """Refuse a folder in which the run would harm something. Nothing there is changed."""
        path = self.folder.path
        # A file added anywhere under a sign-off breaks its manifest.
        here = Path.cwd()
        above = [each for each in path.resolve().parents if not here.is_relative_to(each)]
        for place in above if self._run.kind == SIGNOFF else [path, *above]:
            if _has_signoff(place):
                raise UsageError(
                    f"{place} holds a finished sign-off, and only another sign-off may take that "
                    "folder. Choose another with --out."
                )
        holder = RunFolder.at(path)
        if holder and holder.run != self._run.id and is_running(holder.run):
            raise _in_use(path)
        (holder or self.folder).require_room(self._names, cases)

    def take(self) -> None:
        """Lock the folder, and move the files of the run that had it under the harness's home."""
        if self._lock is not None:
            return
        self._lock_folder()
        self.check()
        if (holder := RunFolder.at(self.folder.path)) and holder.run != self._run.id:
            self._moved = self._move(holder, kept_folder(holder.run))

    def give_back(self) -> None:
        """Undo `take`, for a run that has not begun."""
        if self._moved:
            with suppress(OSError):
                self._move(self._moved, self.folder.path)
                self._moved.path.rmdir()
        elif self._made:
            with suppress(OSError):
                self.folder.path.rmdir()

    def release(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
        self._lock = None

    def _lock_folder(self) -> None:
        path = self.folder.path
        try:
            self._made = not path.exists()
            path.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=path).close()
            self._lock = os.open(path, os.O_RDONLY)
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.release()
            raise _in_use(path) from None
        except OSError as error:
            if error.errno == errno.ENOSPC:
                raise
            if self._lock is None:  # else its file system has no locks for folders, as NFS has not
                raise UsageError(
                    f"cannot write in the run's folder {path}: {error.strerror}. "
                    "Choose another with --out."
                ) from None

    def _move(self, old: RunFolder, to: Path) -> RunFolder | None:
        """Copied first and removed last, so that a kill at any point leaves the run whole."""
        stored, moved = stored_run(self._store, old.run), None
        original = stored and RunFolder.at(stored.folder)
        is_copy = original and original.run == old.run and not original.path.samefile(old.path)
        if not is_copy and (old.path / journal.RUN_FILE).exists():
            moved = old.copy_to(to)
            if stored:
                self._store.move(old.run, to)
            else:
                self._store.take_in(journal.read(to))
        old.discard(old.own())
        return moved


def write_again(record: Record, files: dict[str, bytes], store: Store) -> None:
    """Write a stored run's report into its folder, or into another beside a copy of its results."""
    lease = FolderLease(record.run, [*files, *journal.NAMES], store)
    try:
        lease.check()
        lease.take()
        lease.folder.begin()
        if not (record.run.folder / journal.RUN_FILE).exists():
            lease.folder.reserve(journal.NAMES)
            journal.write(record)
            appendix = journal.Appendix.of(record).model_dump_json()
            replace_file(record.run.folder / journal.DETAILS_FILE, appendix)
            lease.folder.adopt(journal.NAMES)
        lease.folder.write(files)
    finally:
        lease.release()


def _in_use(path: Path) -> UsageError:
    return UsageError(
        f"another run is writing in {path}. Wait for it, or choose another folder with --out. "
        "`harness queue` shows the runs that are going on."
    )


def _has_signoff(path: Path) -> bool:
    with suppress(UsageError, OSError):
        if (path / "manifest.json").is_file() and (path / journal.RUN_FILE).is_file():
            return journal.read(path).run.kind == SIGNOFF
    return False
