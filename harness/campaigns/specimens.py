"""Keeping the smallest failing model of a run, with the command that fails on it."""

import shlex
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.campaigns.session import Session
from harness.core.case import Case
from harness.core.digest import tree_files
from harness.core.errors import StageError, UsageError
from harness.models import specimen

FOLDER = "smallest"


def keep_specimen(session: Session, case: Case) -> str:
    """Gives a sentence that says where it is."""
    folder = session.run.folder / FOLDER
    try:
        source, workload = session.preparer.source(case), session.preparer.workload(case)
    except StageError:
        return "Its export is what failed, so there is no model to save."
    with TemporaryDirectory(prefix="harness-") as scratch:
        specimen.save(case.model, source, workload, made := Path(scratch, FOLDER))
        files = {str(path.relative_to(scratch)): path.read_bytes() for path in tree_files(made)}
    try:
        session.keep(files)
    except UsageError as error:
        return f"It was not saved: {error}"
    flags = {"catalog": folder / "catalog.yaml", "model": case.model.name, "device": case.device}
    chosen = {"build", "converter", "precision", "place", "threads"}
    flags |= case.model_dump(mode="json", include=chosen, exclude_defaults=True)
    words = [word for flag, value in flags.items() for word in (f"--{flag}", str(value))]
    return f"It is saved in {folder}; run it with: {shlex.join(['harness', 'stress', *words])}"
