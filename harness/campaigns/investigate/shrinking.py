"""The smallest case that still fails in the same way, found with hypothesis."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from random import Random

from hypothesis import HealthCheck, Phase, Verbosity, find, settings
from hypothesis import strategies as st
from hypothesis.errors import NoSuchExample

from harness.campaigns.investigate.factors import Factor, with_lanes
from harness.core.case import Case
from harness.core.digest import digest_of

_MOST_CANDIDATES = 16  # each takes seconds of a device's time
_SHORTEST = 0.5
_SEARCH = settings(
    max_examples=300,
    database=None,
    deadline=None,
    phases=(Phase.generate, Phase.shrink),
    suppress_health_check=list(HealthCheck),
    verbosity=Verbosity.quiet,
)


def shrink(
    case: Case,
    factors: Sequence[Factor],
    needed: Sequence[Factor],
    fails: Callable[[Case], bool],
) -> Case:
    """`case` itself, if nothing smaller is seen to fail."""
    # Hypothesis replays what it finds and expects the same answer, which a race would not give.
    answers = {digest_of(case): True}

    def still_fails(candidate: Case) -> bool:
        key = digest_of(candidate)
        hopeless = not all(factor.is_in(candidate) for factor in needed)
        if key not in answers and not hopeless and len(answers) <= _MOST_CANDIDATES:
            answers[key] = fails(candidate)
        return answers.get(key, False)

    optional = [factor for factor in factors if factor not in needed and factor.is_in(case)]
    # A private copy for each lane takes a factor away, but makes the case no simpler.
    optional = [factor for factor in optional if not factor.remove(case).scenario.private_copy]
    with suppress(NoSuchExample):
        return find(_smaller(case, optional), still_fails, settings=_SEARCH, random=Random(0))
    return case


@st.composite
def _smaller(draw: st.DrawFn, case: Case, optional: Sequence[Factor]) -> Case:
    """Every draw shrinks towards less. Time comes last, since a short race proves least."""
    for factor in optional:
        case = case if draw(st.booleans()) else factor.remove(case)
    case = with_lanes(case, draw(st.integers(1, case.scenario.lanes)))
    scenario = case.scenario
    processes = draw(st.integers(1, scenario.processes))
    threads = draw(st.integers(1, case.threads))
    shorter = [part for n in (16, 4) if (part := scenario.duration / n) >= _SHORTEST]
    duration = draw(st.sampled_from([*shorter, scenario.duration]))
    return case.but(threads=threads, scenario=scenario.but(processes=processes, duration=duration))
