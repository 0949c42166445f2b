"""Which goldens a case's outputs are held to: the workload's, a quiet run's, or none."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from harness.agent.prepared import Prepared
from harness.analysis.exhibits import with_worst_answer
from harness.analysis.tasks import accuracy
from harness.core.build import Arithmetic, Precision
from harness.core.finding import Finding
from harness.core.result import Judgement, Stage, Symptom
from harness.core.scenario import ONCE
from harness.core.workload import Accuracy, GoldenKind, Workload
from harness.scheduler.observe.trial import Leased, answers, ends_the_case, trial

QUIET_RUN = "a quiet single-threaded run"
QUIET_FOLDER = "quiet"

_ADVICE = (
    "It was wrong with no load on the device, by more than its precision should cost. If that is "
    "acceptable for this model, raise its `quantised` bounds in the catalog."
)


class _Settled(NamedTuple):
    """A model's workload, with the goldens that hold under load."""

    workload: Workload
    accuracy: Accuracy | None = None


def checked_run(prepared: Prepared, leased: Leased) -> Judgement:
    """Run the case, with every output checked if the worker gives outputs at all."""
    workload = prepared.model.workload
    if not prepared.gives_outputs:
        unchecked = _with_goldens(workload, None, None, "outputs not checked: the build gives none")
        judgement = trial(prepared.with_workload(unchecked), leased).judgement
        return judgement.but(golden_kind=GoldenKind.NONE)
    kind = workload.golden_kind if workload.golden_source else GoldenKind.SELF
    if workload.labelled:
        from harness.scheduler.observe.accuracy import accuracy_run  # it imports PIL and rapidfuzz

        return accuracy_run(prepared, leased, workload.labelled).but(golden_kind=kind)

    cases = (prepared.case, *(it.but(precision=Precision.FP32) for it in prepared.case.neighbours))
    settled = []
    for number, (case, model) in enumerate(zip(cases, prepared.models, strict=True)):
        alone = prepared.but(case=case, model=model, beside=())
        folder = f"{QUIET_FOLDER}-{number}" if number else QUIET_FOLDER
        if isinstance(found := _settled(alone, leased.under(folder)), Judgement):
            return found.but(golden_kind=kind)
        settled.append(found)
    own, *beside = (
        model.but(workload=each.workload)
        for model, each in zip(prepared.models, settled, strict=True)
    )
    judgement = trial(prepared.but(model=own, beside=beside), leased, workload).judgement
    return judgement.but(golden_kind=kind, accuracy=settled[0].accuracy)


def _settled(prepared: Prepared, leased: Leased) -> _Settled | Judgement:
    """A quantised or half-float model never matches its golden, and a bare artifact has none.

    So each runs once, quietly. Those answers are judged as a whole where there is a golden, and
    they are the golden under load. A judgement means that the case ends here.
    """
    case, workload, low = prepared.case, prepared.model.workload, prepared.low_precisions
    if workload.golden_source and not low:
        return _Settled(workload)
    # Any other option is part of what is under test.
    options = {k: v for k, v in case.scenario.options.items() if k in prepared.unoptimised}
    alone = prepared.but(case=case.but(scenario=ONCE.but(options=options), threads=1, beside=()))
    seen, quiet = trial(alone.with_workload(_with_goldens(workload, None, None)), leased, workload)
    if ends_the_case(quiet, leased):
        return quiet
    arrays, measured = answers(seen), None
    if workload.golden_source:
        # The file's own rounding noise does not cover what a converter or a place adds to it.
        expected = workload if low == {workload.precision} else workload.but(rounding={})
        measured = accuracy(case.model, expected, arrays, half=low == {Arithmetic.FP16})
    if fault := _fault_in(arrays, measured):
        count = quiet.metrics.inferences
        is_near = measured is not None and measured.score > 0  # no bound cures NaN or zeros
        return quiet.but(
            findings=(Finding(kind="wrong-output", message=fault, advice=_ADVICE * is_near),),
            symptoms=(Symptom.WRONG_ANSWER,),
            exhibits=with_worst_answer(seen, workload.samples),
            failed_stage=Stage.COMPARE,
            metrics=quiet.metrics.but(checked=count, wrong=count),
            golden_source=workload.golden_source or QUIET_RUN,
            accuracy=measured,
        )
    source = f"{QUIET_RUN}, judged against {workload.golden_source}" if measured else QUIET_RUN
    blank = not any(array.any() for sample in arrays for array in sample)
    warnings = ["every output is zero, so these inputs prove little"] if blank else []
    return _Settled(_with_goldens(workload, seen.outputs, source, *warnings), measured)


def _fault_in(arrays: list[list[np.ndarray]], measured: Accuracy | None) -> str | None:
    if not any(arrays):
        return "the runtime gave no outputs"
    if any(np.isnan(array).any() for sample in arrays for array in sample):
        return "with no load on the device, the outputs hold NaN"
    return measured.reason if measured and not measured.passed else None


def _with_goldens(
    workload: Workload,
    goldens: tuple[tuple[Path, ...], ...] | None,
    source: str | None,
    *warnings: str,
) -> Workload:
    pairs = zip(workload.samples, goldens or [()] * len(workload.samples), strict=True)
    return workload.but(
        samples=[sample.but(goldens=files) for sample, files in pairs],
        golden_source=source,
        warnings=(*workload.warnings, *warnings),
    )
