"""The factors that a failure may depend on, and how to take each out of a case."""

from collections.abc import Callable
from typing import NamedTuple

from harness.core.build import Place, Precision
from harness.core.case import Case
from harness.core.result import Result
from harness.core.scenario import FILE_FAULTS, Fault, Predictor
from harness.core.versions import same_version
from harness.formats import is_converted


class Factor(NamedTuple):
    name: str
    change: str  # what the experiment does, to follow "fails ..."
    remove: Callable[[Case], Case]

    def is_in(self, case: Case) -> bool:
        return self.remove(case) != case


def factors_of(failure: Result) -> list[Factor]:
    """The usual suspects, whether the case has them or not, and the rarer ones that it has."""
    case = failure.case
    suspects = [
        *map(_fault, case.scenario.faults),
        Factor("concurrency", "with one lane", lambda it: with_lanes(it, 1)),
        _versions(failure),
        Factor("precision", "in float32", lambda it: it.but(precision=Precision.FP32)),
        Factor("threads", "with one thread", lambda it: _in(it.but(threads=1), thread_counts=())),
    ]
    rarer = [
        Factor("shared-file", "with a private copy of the model", _with_private_copy),
        Factor(
            f"{case.scenario.predictor}-predictor",
            "with a predictor of its own for each lane",
            lambda it: _in(it, predictor=Predictor.OWN),
        ),
        Factor(
            "reloading",
            "with the model loaded only once",
            lambda it: _in(it, reload_every=0, restart_every=0, resident_lanes=0),
        ),
        Factor(
            "shapes", "with one input shape", lambda it: _in(it, vary_shapes=False, new_shapes=0)
        ),
        Factor("other-models", "with no other model", lambda it: _in(it.but(beside=()), models=())),
        Factor("place", "on the CPU", lambda it: it.but(place=Place.CPU)),
        Factor("cache", "with no compiled cache", lambda it: it.but(cache=None)),
        Factor("converter-flags", "without the converter's flags", lambda it: it.but(flags=())),
    ]
    return [*suspects, *(factor for factor in rarer if factor.is_in(case))]


def with_lanes(case: Case, lanes: int) -> Case:
    scenario = case.scenario
    return _in(
        case,
        lanes=lanes,
        processes=min(scenario.processes, lanes),
        resident_lanes=min(scenario.resident_lanes, lanes - 1),
    )


def _in(case: Case, **changes: object) -> Case:
    return case.but(scenario=case.scenario.but(**changes))


def _fault(fault: Fault) -> Factor:
    def remove(case: Case) -> Case:
        return _in(case, faults=[each for each in case.scenario.faults if each != fault])

    return Factor(f"{fault}-fault", f"without the {fault} fault", remove)


def _with_private_copy(case: Case) -> Case:
    shares_its_file = case.scenario.lanes > 1 or not FILE_FAULTS.isdisjoint(case.scenario.faults)
    return _in(case, private_copy=True) if shares_its_file else case


def _versions(failure: Result) -> Factor:
    """Convert with the runtime's version, or for a file that came ready change the runtime."""
    build, stamp = failure.build, failure.artifact and failure.artifact.converter_version
    came_ready = failure.source and is_converted(failure.source.format)
    if came_ready and build and stamp and not same_version(stamp, build.version):
        spec = f"{build.runtime}@{stamp}"
        return Factor("version-mismatch", f"on {spec}", lambda it: it.but(build=spec))
    return Factor(
        "version-mismatch",
        "with the runtime's own converter",
        lambda it: it if it.converter == it.build else it.but(converter=None),
    )
