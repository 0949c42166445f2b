"""From a case to a prepared one, with no lease: no device is held while the host compiles."""

from collections.abc import Callable
from dataclasses import dataclass

from harness.adapters.artifacts import check_precision
from harness.adapters.base import Adapter
from harness.agent.prepared import Prepared, PreparedModel
from harness.analysis.diagnosis import diagnose
from harness.analysis.verdict import INTERRUPTED, Ending, LabFault, NotApplicable, NotStarted
from harness.core.build import Place, Precision
from harness.core.case import Case
from harness.core.device import Device, DeviceFacts
from harness.core.errors import LabError, NotApplicableError, StageError
from harness.core.finding import Finding
from harness.core.result import Judgement, Provenance, Stage, Symptom
from harness.core.scenario import DRIVER_FAULTS
from harness.scheduler.cancel import CancelledError
from harness.scheduler.observe.postmortem import UNNAMED
from harness.scheduler.prepare.preparer import Preparer


@dataclass(frozen=True)
class Stopped:
    """A case that ended on the host."""

    ending: Ending
    log: str = ""  # of the step that failed


def prepare(
    case: Case, device: Device, probe: Callable[[], DeviceFacts], preparer: Preparer
) -> tuple[Provenance, Prepared | Stopped]:
    """The prepared case or why there is none, with what was learnt on the way."""
    known, stage = Provenance(emulated=device.emulated), Stage.EXPORT
    try:
        named = preparer.runtime(case).build
        known = known.but(build=named, converter=preparer.converter_build(case))
        facts = probe()
        known = known.but(facts=facts, emulated=device.emulated or facts.emulated)
        adapter = preparer.runtime_on(case, device, facts)
        converter = adapter.build if known.converter == named else known.converter
        known = known.but(build=adapter.build, converter=converter)
        place = _declared_place(case, adapter)
        known = known.but(source=preparer.source(case))
        check_precision(preparer.converter(case), preparer.source(case), case.precision)
        preparer.workload(case)  # so that a failure to make it is not the converter's
        preparer.begin_agent(facts.abi)
        stage = Stage.CONVERT
        artifact = preparer.artifact(case, facts)
        known = known.but(artifact=artifact)
        workload = preparer.fitted(case, artifact)
        if case.scenario.new_shapes and not (workload.new_shapes or case.scenario.guard):
            raise NotApplicableError(f"{case.model.name} is known to take only a few shapes")
        beside = tuple(_beside(each, facts, preparer) for each in case.neighbours)
        stage = Stage.PUSH
        return known, Prepared(
            worker=preparer.worker(case, device, facts),
            case=case.but(cache=preparer.cache(case, artifact, facts)),
            build=adapter.build,
            model=PreparedModel(artifact=artifact, workload=workload),
            beside=beside,
            place=place.traits,
            gives_outputs=adapter.gives_outputs,
            blind_to=adapter.blind_to,
            unoptimised=dict(adapter.unoptimised),
            without_arena=dict(adapter.without_arena),
        )
    except NotApplicableError as error:
        return known, Stopped(NotApplicable(reason=str(error)))
    except CancelledError:
        return known, Stopped(NotStarted(reason=INTERRUPTED))
    except LabError as error:
        return known, Stopped(LabFault.of(error))
    except StageError as error:
        return known, Stopped(_judged(error, stage), error.log)


def _declared_place(case: Case, adapter: Adapter) -> Place:
    """The build's own row for the case's place, if the build can run the case at all."""
    build = adapter.build
    if lacking := case.scenario.needs - build.capabilities:
        raise NotApplicableError(f"{build.spec} does not declare {', '.join(sorted(lacking))}")
    if case.place not in adapter.places:
        raise NotApplicableError(f"{build.spec} has no {case.place} place")
    if case.place == Place.CPU and (faults := DRIVER_FAULTS.intersection(case.scenario.faults)):
        raise NotApplicableError(f"the fault {min(faults)} needs --place opencl")
    return adapter.places[adapter.places.index(case.place)]


def _beside(case: Case, facts: DeviceFacts, preparer: Preparer) -> PreparedModel:
    """A model that runs beside the case's own. It stays float32, so that its golden holds."""
    artifact = preparer.artifact(case.but(precision=Precision.FP32), facts)
    return PreparedModel(artifact=artifact, workload=preparer.fitted(case, artifact))


def _judged(error: StageError, stage: Stage) -> Judgement:
    diagnosis = diagnose(error.log)
    named = diagnosis.kind not in UNNAMED
    unnamed = "converter-crash" if stage == Stage.CONVERT and error.crashed else "unknown"
    finding = Finding(
        kind=diagnosis.kind if named else unnamed,
        message=str(error),
        evidence=diagnosis.evidence or tuple(error.log.splitlines()[-10:]),
        advice=diagnosis.advice if named else "",
    )
    symptom = Symptom.DEATH if error.crashed else Symptom.ERROR
    return Judgement(findings=(finding,), symptoms=(symptom,), failed_stage=stage)
