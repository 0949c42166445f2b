"""Times builds side by side, and reports their ratios."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from harness.campaigns.bench.profiles import profiles
from harness.campaigns.bench.rounds import TURN, Effort, interleave
from harness.campaigns.bench.sweep import Sweep
from harness.campaigns.session import Session, Settings, open_session
from harness.campaigns.target import Target
from harness.core.case import Case
from harness.core.data import Shape
from harness.core.errors import LabError, UsageError
from harness.core.record import Record


def bench(
    targets: Sequence[Target],
    settings: Settings,
    *,
    sweep: Sweep | None = None,
    effort: Effort | None = None,
) -> Record:
    """The first target is the reference. The record has a result for each process start."""
    with open_session("bench", settings) as session:
        cases = list(_cases(session, targets, sweep or Sweep()))
        try:
            interleave(session, cases, effort or Effort())
        except LabError:
            session.cancel.set()
            _finish(session)
            raise
        return _finish(session)


def _finish(session: Session) -> Record:
    starts = session.store.record(session.run).results
    return session.finish(details=profiles(starts, session.run.folder))


def _cases(session: Session, targets: Sequence[Target], sweep: Sweep) -> Iterator[Case]:
    """The builds at one setting are neighbours, so that they meet the device in the same state."""
    for builds in zip(*(target.cases(session, TURN) for target in targets), strict=True):
        usual = _picture_shapes(session, builds[0]) if sweep.size else {}
        seen: Counter[str] = Counter()
        for setting in zip(*(sweep.over(case, usual) for case in builds), strict=True):
            for case in setting:
                seen[case.id] += 1
                if seen[case.id] > 1:  # a build against itself
                    name = f"{case.scenario.name}-{seen[case.id]}"
                    yield case.but(scenario=case.scenario.but(name=name))
                else:
                    yield case


def _picture_shapes(session: Session, case: Case) -> dict[str, Shape]:
    inputs = session.preparer.workload(case).samples[0].inputs
    shapes = {name: np.load(path, mmap_mode="r").shape for name, path in inputs.items()}
    if pictures := {name: shape for name, shape in shapes.items() if len(shape) == 4}:
        return pictures
    raise UsageError(f"--sweep size: {case.model.name} has no input of four axes to resize.")
