"""Generated models: hypothesis draws small graphs until one fails on a device, and shrinks it."""

import logging
import math
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from random import Random

import hypothesis
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.errors import NoSuchExample

from harness.campaigns.session import Session, Settings, open_session
from harness.campaigns.specimens import keep_specimen
from harness.campaigns.target import Target
from harness.config.generated import GeneratedSuite, Graphs
from harness.config.reader import read
from harness.core.cache import cache_dir
from harness.core.errors import HarnessError, UsageError, unknown_name
from harness.core.figures import plural
from harness.core.record import Record
from harness.core.result import Result, Status
from harness.models.generated.blueprint import Blueprint, Design, blueprints, realise
from harness.models.generated.files import as_model
from harness.models.generated.layers import LAYERS

log = logging.getLogger(__name__)

# Hypothesis spends the first tenth of a search on the tiniest examples. A device is too slow for
# that, so there are many short searches instead of a long one.
_SEARCH = hypothesis.settings(
    max_examples=10,
    database=None,
    derandomize=False,
    deadline=None,
    phases=(hypothesis.Phase.generate, hypothesis.Phase.shrink),
    suppress_health_check=list(hypothesis.HealthCheck),
    verbosity=hypothesis.Verbosity.quiet,
)


def generated(
    target: Target, settings: Settings, path: Path, *, duration: float | None = None
) -> Record:
    if target.model or target.input_shape:
        raise UsageError(
            f"the suite {path.stem} makes its own models: drop --model and --input-shape."
        )
    suite = read(path, GeneratedSuite)
    if duration is not None:
        suite = suite.but(duration=duration)
    strategy = blueprints(_operators(suite.graphs, path), suite.graphs.most_operators)
    set_hypothesis_home_dir(cache_dir() / "hypothesis")
    with open_session("stress", settings, suite=path.stem) as session:
        search = _Search(session, target, suite)
        random = Random(settings.seed)
        try:
            while True:
                with suppress(NoSuchExample):
                    hypothesis.find(strategy, search.fails, settings=_SEARCH, random=random)
                    break
        except _Stop as stop:
            if stop.__cause__:
                raise stop.__cause__ from None
        return session.finish(*search.conclusions())


def _operators(graphs: Graphs, path: Path) -> set[str]:
    for name in (*graphs.operators, *graphs.without):
        if name not in LAYERS:
            raise UsageError(f"{path}: {unknown_name('operator', name, LAYERS)}")
    if chosen := set(graphs.operators or LAYERS).difference(graphs.without):
        return chosen
    raise UsageError(f"{path}: `without` leaves no operator. Shorten it.")


class _Stop(BaseException):
    """Ends the search. Hypothesis would take an `Exception` for a failure to shrink."""


class _Search:
    def __init__(self, session: Session, target: Target, suite: GeneratedSuite) -> None:
        self._session, self._target, self._suite = session, target, suite
        self._deadline = math.inf  # set after the first model, which may wait for compilations
        self._failed: dict[str, bool] = {}  # by model, since many blueprints give the same
        self._first = 0  # how many it took to find a failure
        self._smallest: tuple[Design, Result] | None = None

    def fails(self, blueprint: Blueprint) -> bool:
        if time.monotonic() > self._deadline or self._session.cancel.is_set():
            raise _Stop
        try:
            design = realise(blueprint, self._session.run.seed)
            return design is not None and self._fails(design)
        except (HarnessError, OSError) as error:
            raise _Stop from error

    def _fails(self, design: Design) -> bool:
        model = as_model(design)
        if model.name in self._failed:
            return self._failed[model.name]
        cases = self._target.cases(self._session, self._suite.scenario, model)
        if self._smallest:
            device = self._smallest[1].case.device
            results = self._session.probe([case for case in cases if case.device == device])
        else:
            results = self._session.execute(cases)
        if not self._failed:
            self._deadline = time.monotonic() + self._suite.duration
        failure = next(filter(self._is_wanted, results), None)
        self._failed[model.name] = failure is not None
        if failure:
            self._keep(design, failure)
        elif all(result.status in (Status.ERROR, Status.SKIP) for result in results):
            raise _Stop
        return failure is not None

    def _is_wanted(self, result: Result) -> bool:
        """While shrinking, only the same failure counts."""
        if result.status != Status.FAIL:
            return False
        return not self._smallest or bool(_kinds(result) & _kinds(self._smallest[1]))

    def _keep(self, design: Design, failure: Result) -> None:
        if self._smallest is None:
            log.info("%s fails; shrinking it", design)
            self._first = len(self._failed)
            self._deadline = time.monotonic() + self._suite.shrinking
        if self._smallest is None or _size(design) <= _size(self._smallest[0]):
            self._smallest = design, failure

    def conclusions(self) -> Iterator[str]:
        if self._smallest is None:
            return
        design, result = self._smallest
        if list(self._failed).index(result.case.model.name) >= self._first:
            self._session.execute([result.case])  # for the report: shrinking leaves no results
        yield (
            f"Generated model {self._first} failed ({', '.join(sorted(_kinds(result)))}). "
            f"After {plural(len(self._failed) - self._first, 'more run')}, the smallest that "
            f"fails in the same way is {design}."
        )
        yield keep_specimen(self._session, result.case)


def _kinds(result: Result) -> set[str]:
    return {finding.kind for finding in result.findings}


def _size(design: Design) -> tuple[int, int]:
    arrays = (*design.inputs, *design.graph.constants.values())
    return len(design.operators), sum(array.size for array in arrays)
