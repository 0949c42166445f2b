"""The first operator at which a model fails, the fewest that show it, and the pass behind it."""

from contextlib import suppress

from harness.analysis.statistics.bisection import Boundary
from harness.campaigns.bisect.search import Method, Search, bisect
from harness.campaigns.session import Settings
from harness.campaigns.specimens import keep_specimen
from harness.campaigns.target import Target
from harness.core.case import Case
from harness.core.errors import UsageError
from harness.core.figures import plural
from harness.core.record import Record
from harness.models.cutting.cutter import Cutter
from harness.models.cutting.program import Cut

# How many operators are kept, counting back from the first bad one. A fusion needs a few.
_WINDOWS = (1, 2, 3, 4, 6, 8, 16, 32)


def bisect_graph(target: Target, settings: Settings, method: Method) -> Record:
    return bisect(target, settings, method, _search)


def _search(search: Search) -> None:
    if smallest := _Operators(search).smallest_failing():
        _blame_a_pass(search, smallest)
        search.sentences.append(keep_specimen(search.session, smallest))


class _Operators:
    def __init__(self, search: Search) -> None:
        whole, preparer = search.case, search.session.preparer
        self._search = search
        # A cut's samples are the whole's, in whatever shapes those were given.
        one_shape = whole.scenario.but(vary_shapes=False, new_shapes=0)
        self._like = whole.but(shapes={}, scenario=one_shape)
        self._cutter = Cutter(
            whole.model,
            preparer.source(whole),
            preparer.workload(whole),
            lambda model: preparer.workload(self._like.but(model=model)),
        )
        self._program = self._cutter.program
        self._ends = sorted(set(self._program.seams.values()))
        if not self._ends:
            raise UsageError(f"{whole.model.name} has no float32 tensor at which to cut it.")

    def smallest_failing(self) -> Case | None:
        names = [self._name(index) for index in range(len(self._ends))]
        boundary = self._search.first_bad(names, self._through)
        if boundary is None:
            return None
        self._search.sentences += [
            f"The model first fails at {names[boundary.bad]}.",
            self._search.evidence(boundary, names),
        ]
        return self._window(boundary) or self._through(boundary.bad)

    def _through(self, index: int) -> Case:
        if index == len(self._ends) - 1:
            return self._search.case
        return self._case(self._program.through(self._ends[index]), f"to-{index + 1}")

    def _window(self, boundary: Boundary) -> Case | None:
        """The fewest operators that still fail, fed with what they get in the whole model."""
        last = self._ends[boundary.bad]
        before = [step for step in self._program.ending_at(last).steps if step in self._ends]
        for size in sorted({min(size, len(before)) for size in _WINDOWS}):
            cut = self._program.ending_at(last, first=before[-size])
            with suppress(UsageError):
                case = self._case(
                    cut, f"{self._ends.index(before[-size]) + 1}-to-{boundary.bad + 1}"
                )
                if self._search.fails(case, boundary):
                    operators = [self._program.steps[step].operator for step in before[-size:]]
                    self._search.sentences.append(
                        f"A model of {plural(size, 'operator')} shows it: {', '.join(operators)}."
                    )
                    return case
        self._search.sentences.append("No shorter part than all up to there shows it.")
        return None

    def _case(self, cut: Cut, suffix: str) -> Case:
        name = f"{self._like.model.name}-{suffix}"
        return self._like.but(model=self._cutter.model(cut, name))

    def _name(self, index: int) -> str:
        step = self._program.steps[self._ends[index]]
        return f'operator {index + 1} of {len(self._ends)} ({step.operator} "{step.outputs[0]}")'


def _blame_a_pass(search: Search, case: Case) -> None:
    passes = search.session.preparer.converter(case).passes()
    if not passes:
        return
    names = ["no pass", *(f"the passes up to {name}" for name in passes)]
    leaving_out = list(passes.values())
    boundary = search.first_bad(names, lambda n: case.but(flags=(*case.flags, *leaving_out[n:])))
    if boundary and boundary.bad == 0:
        search.sentences.append("It fails with every converter pass left out, so none is to blame.")
    elif boundary:
        culprit = list(passes)[boundary.bad - 1]
        search.sentences.append(f"It first fails with the converter's pass {culprit}.")
