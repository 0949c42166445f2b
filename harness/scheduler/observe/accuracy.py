"""The accuracy case: every labelled sample runs once, in batches, and only its reading is kept."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from harness.agent.prepared import Prepared
from harness.analysis.accuracy import detect_low_accuracy
from harness.analysis.tasks import names_of
from harness.core.accuracy import MEASURES, LabelledAccuracy, LabelledSet, Mark
from harness.core.cache import cache_dir
from harness.core.finding import Finding
from harness.core.model import Task
from harness.core.result import Judgement, Stage, Symptom
from harness.core.workload import Reading
from harness.models.datasets.batches import batches, picture_of, saved
from harness.models.datasets.marking import label_in_words, mark
from harness.scheduler.observe.trial import Leased, ends_the_case, trial

_SHOWN = 40  # readings in a result
_MASK_CHANGE = 0.05  # in IoU; a mask's edge is never the same twice


def accuracy_run(prepared: Prepared, leased: Leased, labelled: LabelledSet) -> Judgement:
    marks: dict[int, Mark] = {}
    judgements: list[Judgement] = []
    counting = replace(leased, on_progress=lambda count: leased.on_progress(len(marks) + count))
    for index, numbers in enumerate(batches(labelled.samples)):
        batch = counting.under(f"batch-{index}") if index else counting
        judgement, marked = _batch(prepared, batch, labelled, numbers)
        if ends_the_case(judgement, leased):
            return judgement
        if len(marked) != len(numbers):
            return _failed(judgement, Finding(kind="wrong-output", message="it gave no outputs"))
        marks.update(zip(numbers, marked, strict=True))
        judgements.append(judgement)
    return _counted(prepared, labelled, [marks[n] for n in sorted(marks)], _joined(judgements))


def _batch(
    prepared: Prepared, leased: Leased, labelled: LabelledSet, numbers: Sequence[int]
) -> tuple[Judgement, list[Mark]]:
    model, workload = prepared.case.model, prepared.model.workload
    with TemporaryDirectory(prefix="batch-", dir=cache_dir()) as folder:
        samples = saved(model, labelled, numbers, workload.layout, Path(folder))
        batch = workload.but(samples=samples, golden_source=None, labelled=None, transient=True)
        seen, judgement = trial(prepared.with_workload(batch), leased)
    names = names_of(workload)
    marks = [
        mark(model, names, labelled.samples[number], workload.layout.restore(outputs)[0])
        for number, paths in zip(numbers, seen.outputs, strict=False)
        if (outputs := [np.load(path) for path in paths])
    ]
    for paths in seen.outputs:
        for path in paths:
            path.unlink()
    return judgement.but(golden_source=workload.golden_source, readings=()), marks


def _joined(judgements: Sequence[Judgement]) -> Judgement:
    """The first batch's, or the first that fell back, with the counts of all."""
    whole = next((each for each in judgements if each.findings), judgements[0])
    counts = ("inferences", "loads", "process_starts", "seconds")
    totals = {name: sum(getattr(each.metrics, name) for each in judgements) for name in counts}
    return whole.but(
        metrics=whole.metrics.but(**totals, checked=totals["inferences"]),
        warnings=dict.fromkeys(line for each in judgements for line in each.warnings).keys(),
    )


def _counted(
    prepared: Prepared, labelled: LabelledSet, marks: Sequence[Mark], judgement: Judgement
) -> Judgement:
    model, names = prepared.case.model, names_of(prepared.model.workload)
    assert model.task
    goldens = [sample.golden for sample in labelled.samples if sample.golden]
    goldens = goldens if len(goldens) == len(marks) else []
    changed = [n for n, golden in enumerate(goldens) if _differs(model.task, golden, marks[n])]
    measured = LabelledAccuracy(
        measure=MEASURES[model.task],
        data=labelled.sha256,
        weights=tuple(each.weight for each in marks),
        errors=tuple(each.errors for each in marks),
        golden_errors=tuple(each.errors for each in goldens),
        changed=len(changed),
        required=model.accuracy.at_least,
    )
    changed.sort(key=lambda n: goldens[n].errors - marks[n].errors)
    worst_first = sorted(range(len(marks)), key=lambda n: -marks[n].errors / marks[n].weight)
    readings = [
        Reading(
            sample=labelled.samples[number].name,
            expected=label_in_words(model, names, labelled.samples[number]),
            got=marks[number].reading,
            golden=goldens[number].reading if goldens else None,
            picture=picture_of(model, labelled, number),
        )
        for number in islice(dict.fromkeys([*changed, *worst_first]), _SHOWN)
    ]
    judgement = judgement.but(labelled=measured, readings=readings)
    finding = detect_low_accuracy(measured, model.accuracy)
    return _failed(judgement, finding) if finding else judgement


def _differs(task: Task, golden: Mark, own: Mark) -> bool:
    if task == Task.MASK:
        return abs(golden.errors - own.errors) > _MASK_CHANGE
    return golden.reading != own.reading


def _failed(judgement: Judgement, finding: Finding) -> Judgement:
    return judgement.but(
        findings=(finding,), symptoms=(Symptom.WRONG_ANSWER,), failed_stage=Stage.COMPARE
    )
