"""A run with its results: all that a report needs."""

from harness.core.data import Frozen
from harness.core.result import Result
from harness.core.run import Run, Verdict


class Record(Frozen):
    """A run with its results: all that a report needs."""

    run: Run
    results: tuple[Result, ...]

    @property
    def verdict(self) -> Verdict:
        return self.run.verdict({result.status for result in self.results})
