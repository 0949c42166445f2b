"""Keeping the smallest failing model of a run, with the command that fails on it."""

import shlex

from harness.campaigns.session import Session
from harness.core.case import Case
from harness.core.errors import StageError
from harness.models import specimen

FOLDER = "smallest"


def keep_specimen(session: Session, case: Case) -> str:
    """Gives a sentence that says where it is."""
    folder = session.run.folder / FOLDER
    try:
        source, workload = session.preparer.source(case), session.preparer.workload(case)
    except StageError:
        return "Its export is what failed, so there is no model to save."
    specimen.save(case.model, source, workload, folder)
    flags = {"catalog": folder / "catalog.yaml", "model": case.model.name, "device": case.device}
    chosen = {"build", "converter", "precision", "place", "threads"}
    flags |= case.model_dump(mode="json", include=chosen, exclude_defaults=True)
    words = [word for flag, value in flags.items() for word in (f"--{flag}", str(value))]
    return f"It is saved in {folder}; run it with: {shlex.join(['harness', 'stress', *words])}"
