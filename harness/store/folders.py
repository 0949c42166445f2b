"""A run's folder, and which of the files in it are the run's own.

The folder may hold other people's files. So the run lists each of its own, with its digest, in a
ledger, and nothing else there is ever replaced, moved or removed.
"""

import json
import shutil
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from hashlib import sha256
from pathlib import Path, PurePosixPath
from typing import Self

from harness.core.digest import file_digest, tree_files
from harness.core.errors import UsageError
from harness.core.files import replace_file, writing
from harness.core.record import Record
from harness.store import journal

LEDGER = "files.jsonl"

# What a case may write. A file of the user's with such a name would be in its way.
_CASE_FILES = (
    *("events.jsonl", "worker-*.log", "*-output-*.npy", "model.hcc", "logcat*", "tombstone*"),
    *("lab.log", "export.log", "convert.log", "push.log"),
)
# What a run with no ledger, as release 0.1.0 made them, wrote beside its results and logs.
_UNLISTED_REPORT = ("summary.json", "junit.xml", "index.html", "pictures/*.png")
_UNLISTED_SPECIMEN = ("smallest/catalog.yaml", "smallest/model.*", "smallest/*-*-*.npy")
_UNLISTED = {
    "matrix": ("history.html", "summary.md", "matrix.csv", "past.json"),
    "signoff": ("policy.yaml", "evidence.jsonl", "manifest.json"),
    "stress": _UNLISTED_SPECIMEN,
    "bisect": _UNLISTED_SPECIMEN,
}


_Ledger = Mapping[str, list[str | None]]  # each file's digests in turn; None while it is written


class RunFolder:
    def __init__(self, path: Path, run: str) -> None:
        self.path, self.run = path, run

    @classmethod
    def at(cls, path: Path) -> Self | None:
        """The folder of the run that has `path` now, if one has."""
        run = _ledger_holder(path)
        with suppress(OSError, UsageError):
            run = run or journal.holder(path)
        return cls(path, run) if run else None

    def begin(self) -> None:
        """Start the ledger, unless the run has one."""
        if not _ledger_holder(self.path):
            self.require_room([LEDGER])
            earlier = self.own()
            replace_file(self.path / LEDGER, json.dumps({"run": self.run}) + "\n")
            self.adopt(earlier)

    def write(self, files: Mapping[str, bytes]) -> None:
        """Write them, in place of the run's own files of those names."""
        self.require_room(files)
        self._note({"file": name, "sha256": sha256(it).hexdigest()} for name, it in files.items())
        for name, content in files.items():
            replace_file(self.path / name, content)

    def reserve(self, names: Iterable[str]) -> None:
        """These are the run's from now on, whatever it writes into them, until it adopts them."""
        names = list(names)
        self.require_room(names)
        self._note({"file": name, "sha256": None} for name in names)

    def adopt(self, names: Iterable[str]) -> None:
        """The run has just written these, or found no need to."""
        paths = {name: self.path / name for name in names}
        self._note(
            {"file": name, "sha256": file_digest(path) if path.is_file() else ""}
            for name, path in paths.items()
        )

    def begin_case(self, case: str) -> set[Path]:
        """Clear a case's folder of an earlier attempt. Gives the files of others that stay."""
        if (self.path / case).exists():
            self.discard(self.own(under=case))
        return set(tree_files(self.path / case))

    def end_case(self, case: str, others: set[Path]) -> list[str]:
        """The files that the case has left."""
        made = [self._name(path) for path in tree_files(self.path / case) if path not in others]
        self.adopt(made)
        self._note([{"ended": case}])
        return made

    def require_room(self, names: Iterable[str], cases: Iterable[str] = ()) -> None:
        """Refuse to go on if one of these files, or of those cases' files, is someone else's."""
        wanted = [*names, *(name for case in cases for name in self._case_files(case))]
        present = {blocker for name in wanted if (blocker := self._blocker(name))}
        if foreign := sorted(present.difference(self.own(among=present))):
            raise UsageError(
                f"{self.path / foreign[0]} is not a file that the harness made, and the run would "
                "replace it. Move it, or choose another folder with --out."
            )

    def listed(self) -> list[str]:
        """The names in the ledger. It is quick, as it does not look whether they are still so."""
        return list(self._ledger())

    def own(self, *, under: str = "", among: set[str] | None = None) -> list[str]:
        """The run's files that are there and as it left them. Those that prove it come last."""
        if among is not None and not among:
            return []
        ledger = self._ledger()

        def is_own(name: str) -> bool:
            path, digests = self.path / name, ledger[name]
            inside = path.resolve() == self.path.resolve() / name  # no link, and no `..`
            return (
                inside and path.is_file() and (digests[-1] is None or file_digest(path) in digests)
            )

        chosen = (n for n in ledger if _is_under(n, under) and (among is None or n in among))
        last = [journal.RESULTS_FILE, journal.RUN_FILE, LEDGER]
        return sorted(
            filter(is_own, chosen),
            key=lambda name: (last.index(name) if name in last else -1, name.count("/"), name),
        )

    def copy_to(self, path: Path) -> "RunFolder":
        """The run's own files in another folder, the proof first."""
        for name in reversed(self.own()):
            with writing(path / name):
                (path / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(self.path / name, path / name)
        return RunFolder(path, self.run)

    def rename(self, old: str, new: str) -> list[str]:
        """Move the run's files from one of its folders to another. Gives their new names."""
        names = {name: new + name.removeprefix(old) for name in self.own(under=old)}
        self.reserve(names.values())
        for name, to in names.items():
            (self.path / to).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).replace(self.path / to)
        self.adopt(names.values())
        self.discard(names)
        return list(names.values())

    def discard(self, names: Iterable[str]) -> None:
        """Remove some of `own`, and the folders that held nothing else."""
        for name in names:
            (self.path / name).unlink(missing_ok=True)
            with suppress(OSError):
                for parent in PurePosixPath(name).parents[:-1]:
                    (self.path / parent).rmdir()

    def _blocker(self, name: str) -> str | None:
        """What stands at that name, or in the place of one of its folders."""
        file = self.path / name
        for folder in (self.path / it for it in PurePosixPath(name).parents[-2::-1]):
            if folder.is_symlink() or (folder.exists() and not folder.is_dir()):
                return self._name(folder)
        return name if file.is_symlink() or file.exists() else None

    def _case_files(self, case: str) -> list[str]:
        there = tree_files(self.path / case)
        found = [path for path in there if any(fnmatchcase(path.name, it) for it in _CASE_FILES)]
        return [*map(self._name, found)] or [f"{case}/{_CASE_FILES[0]}"]

    def _name(self, path: Path) -> str:
        return path.relative_to(self.path).as_posix()

    def _note(self, entries: Iterable[Mapping[str, object]]) -> None:
        # A line that a kill cut short has no end, so each batch starts a line of its own.
        lines = "".join(f"\n{json.dumps(entry)}" for entry in entries)
        with writing(self.path / LEDGER), (self.path / LEDGER).open("ab", buffering=0) as file:
            file.write(lines.encode())

    def _ledger(self) -> _Ledger:
        if _ledger_holder(self.path) != self.run:
            return self._unlisted()
        ledger: dict[str, list[str | None]] = defaultdict(list, {LEDGER: [None]})
        announced: set[str] = set()
        for line in (self.path / LEDGER).read_bytes().splitlines()[1:]:
            with suppress(ValueError, LookupError, TypeError):
                entry = json.loads(line)
                if "file" in entry:
                    ledger[entry["file"]].append(entry["sha256"])
                    (announced.add if entry["sha256"] is None else announced.discard)(entry["file"])
                    continue
                # What a case announced and did not leave is not there, so the name is free again.
                for name in [it for it in announced if _is_under(it, entry["ended"])]:
                    ledger[name].append("")
                    announced.remove(name)
        return ledger

    def _unlisted(self) -> _Ledger:
        record: Record | None = None
        with suppress(UsageError):
            record = journal.read(self.path)
        if not record or record.run.id != self.run:
            return {}
        run = record.run
        patterns = (*_UNLISTED_REPORT, *_UNLISTED.get(run.kind, ()))
        names = [self._name(path) for each in patterns for path in self.path.glob(each)]
        names += [log for result in record.results for log in result.logs]
        cases = [] if run.ended else self.path.glob("cases/*")
        begun = [case for case in cases if case.stat().st_mtime >= run.started.timestamp()]
        names += [name for case in begun for name in self._case_files(self._name(case))]
        return {name: [None] for name in (*names, journal.RESULTS_FILE, journal.RUN_FILE)}


def announce(path: Path) -> Path:
    """Enter a file in its run's ledger before a case writes it, in case the run is then killed."""
    if not path.exists() and (root := next(filter(_ledger_holder, path.parents), None)):
        RunFolder(root, "")._note([{"file": path.relative_to(root).as_posix(), "sha256": None}])
    return path


def _ledger_holder(folder: Path) -> str | None:
    with suppress(OSError, ValueError), (folder / LEDGER).open("rb") as file:
        match json.loads(file.readline(200)):
            case {"run": str(run), **others} if not others and PurePosixPath(run).name == run:
                return run
    return None


def _is_under(name: str, folder: str) -> bool:
    return not folder or name.startswith(f"{folder}/")
