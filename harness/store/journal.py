"""A run's own copy of its record, so that its folder means something away from the database.

`run.json` holds the format's version and the run, and `results.jsonl` gains a line as each case
ends. `details.json` has the rest of a finished run's record, if there is any.
"""

from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from harness.core.data import Frozen
from harness.core.digest import digest_of
from harness.core.errors import UsageError
from harness.core.files import replace_file, writing
from harness.core.record import Details, Record
from harness.core.result import Result
from harness.core.run import Run

RUN_FILE = "run.json"
RESULTS_FILE = "results.jsonl"
DETAILS_FILE = "details.json"
NAMES = (RUN_FILE, RESULTS_FILE, DETAILS_FILE)
RELEASED_PAST = "past.json"  # a matrix's details, in a folder that has no `details.json`


class _Header(Frozen):
    format: Literal[1] = 1
    run: Run


class Appendix(Frozen):
    """What a record holds beyond its run and its results."""

    run: str  # its id, since a folder may be given to another run
    details: Details | None = None
    pictures: dict[Path, str] = {}
    order: tuple[str, ...] = ()  # of the cases; they are stored in the order in which they end

    @classmethod
    def of(cls, record: Record) -> "Appendix":
        order = tuple(result.case.id for result in record.results)
        return cls(run=record.run.id, details=record.details, pictures=record.pictures, order=order)

    def complete(self, record: Record) -> Record:
        if self.run != record.run.id or record.run.ended is None:
            return record
        places = {case: place for place, case in enumerate(self.order)}
        results = sorted(record.results, key=lambda it: places.get(it.case.id, len(places)))
        return record.but(results=results, details=self.details, pictures=self.pictures)


def write(record: Record) -> None:
    """Replaces whatever run the folder held."""
    lines = "".join(f"{result.model_dump_json()}\n" for result in record.results)
    replace_file(record.run.folder / RESULTS_FILE, lines)
    save(record.run)


def save(run: Run) -> None:
    replace_file(run.folder / RUN_FILE, _Header(run=run).model_dump_json(indent=2))


def append(folder: Path, document: str) -> None:
    path = folder / RESULTS_FILE
    with writing(path), path.open("ab") as file:
        file.write(f"{document}\n".encode())


def holder(folder: Path) -> str | None:
    """The id of the run that has the folder now. None if it holds no run that can be read."""
    try:
        return _Header.model_validate_json((folder / RUN_FILE).read_bytes()).run.id
    except (OSError, ValidationError):
        return None


def released_picture(original: Path) -> str:
    """The name of a sample's picture, in a folder that has no `details.json`."""
    return f"pictures/{digest_of(original)[:16]}.png"


def read(folder: Path) -> Record:
    """The run in a folder, wherever that has been moved."""
    try:
        run = _Header.model_validate_json((folder / RUN_FILE).read_bytes()).run
        # What follows the last newline is empty, or the line that a kill cut short.
        lines = (folder / RESULTS_FILE).read_bytes().split(b"\n")[:-1]
        results = tuple(map(Result.model_validate_json, lines))
        record = Record(run=run.but(folder=folder.absolute()), results=results)
        if not (folder / DETAILS_FILE).is_file():
            return record
        return Appendix.model_validate_json((folder / DETAILS_FILE).read_bytes()).complete(record)
    except OSError as error:
        raise UsageError(
            f"{folder} is not a run's folder: {error.filename}: {error.strerror}. "
            "`harness runs` lists the runs."
        ) from None
    except ValidationError as error:
        problem = error.errors()[0]
        raise UsageError(
            f"the run in {folder} is damaged, or was written by a newer harness: "
            f"{'.'.join(map(str, problem['loc'])) or error.title}: {problem['msg']}"
        ) from None
