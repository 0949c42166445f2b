"""A run's own copy of its results, so that its folder means something away from the database.

`run.json` holds the format's version and the run; `results.jsonl` gains a line as each case ends.
"""

from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from harness.core.data import Frozen
from harness.core.errors import UsageError
from harness.core.files import replace_file, writing
from harness.core.record import Record
from harness.core.result import Result
from harness.core.run import Run

RUN_FILE = "run.json"
RESULTS_FILE = "results.jsonl"


class _Header(Frozen):
    format: Literal[1] = 1
    run: Run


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
    """The id of the run that has the folder now."""
    return read(folder).run.id if (folder / RUN_FILE).is_file() else None


def read(folder: Path) -> Record:
    """The run in a folder, wherever that has been moved."""
    try:
        run = _Header.model_validate_json((folder / RUN_FILE).read_bytes()).run
        # What follows the last newline is empty, or the line that a kill cut short.
        lines = (folder / RESULTS_FILE).read_bytes().split(b"\n")[:-1]
        results = tuple(map(Result.model_validate_json, lines))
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
    return Record(run=run.but(folder=folder.absolute()), results=results)
