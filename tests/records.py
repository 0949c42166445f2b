"""Made-up runs and results, for testing what only reads them."""

import itertools
from datetime import UTC, datetime, timedelta

from harness.adapters.base import artifact_at
from harness.agent.prepared import Prepared, PreparedModel
from harness.core.build import Artifact, Build
from harness.core.case import Case
from harness.core.device import DeviceFacts
from harness.core.digest import digest_of
from harness.core.finding import Finding
from harness.core.metrics import Latency, Metrics, Moment
from harness.core.model import Model
from harness.core.record import Record
from harness.core.result import Outcome, Result, Stage, Status
from harness.core.run import Run
from harness.core.scenario import ONCE, Scenario

START = datetime(2030, 1, 1, tzinfo=UTC)
HOSTILE = "</script><img src=x onerror=alert(1)>]]>&\x00\x1b[31m\x07|`*[a](b)"

_FAILURES = {
    Outcome.REFUSED: ("version-mismatch", Stage.LOAD),
    Outcome.CRASHED: ("native-crash", Stage.RUN),
    Outcome.WRONG: ("wrong-output", Stage.COMPARE),
    Outcome.FELL_BACK: ("place-fallback", Stage.LOAD),
    Outcome.DEGRADED: ("memory-leak", Stage.STRESS),
}
_days = itertools.count()


def build(spec, content=""):
    runtime, _, version = spec.partition("@")
    return Build(
        spec=spec, runtime=runtime, version=version or "9.0", sha256=digest_of([spec, content])
    )


def latency(ms, count=100):
    histogram = ((ms * 0.9, count // 4), (ms, count // 2), (ms * 2, count // 4))
    return Latency(
        count=count, min=ms * 0.9, p50=ms, p90=ms * 1.5, p99=ms * 2, max=ms * 2, histogram=histogram
    )


def metrics(ms=10.0, **fields):
    timeline = [Moment(seconds=s, per_second=1000 / ms, rss_bytes=30_000_000) for s in (0.5, 1)]
    usual = {"inferences": 100, "checked": 100, "loads": 1, "process_starts": 1, "seconds": 1}
    return Metrics(**{**usual, "latency": latency(ms), "timeline": timeline, **fields})


def case(device="phone", model="rec", scenario=None, **fields):
    scenario = Scenario(name=scenario) if scenario else ONCE
    return Case(device=device, model=Model(name=model), scenario=scenario, **fields)


def prepared(worker, model, workload, scenario, capabilities=()):
    """For the agent alone: a worker, a model's file and its samples."""
    return Prepared(
        case=case().but(scenario=scenario),
        build=build("test").but(capabilities=capabilities),
        worker=worker,
        model=PreparedModel(artifact=artifact_at(model), workload=workload),
    )


def result(outcome="works", **fields):
    """Keywords of a case go to the case, and the others to the result."""
    outcome = Outcome(outcome)
    it = case(**{name: fields.pop(name) for name in Case.model_fields if name in fields})
    known = {
        "case": it,
        "outcome": outcome,
        "started": START,
        "ended": START + timedelta(seconds=1),
    }
    if outcome in (Outcome.NOT_APPLICABLE, Outcome.NOT_RUN):
        return Result(**{**known, "status": Status.SKIP, "reason": "no such thing", **fields})
    known |= {
        "status": Status.XPASS if it.expect else Status.PASS,
        "facts": DeviceFacts(abi="arm64-v8a", unit="A1", fingerprint="os/1"),
        "build": build(it.build),
        "converter": build(it.converter or it.build),
        "artifact": Artifact(path="m.nb", sha256=digest_of(it.precision), size=1000, target="arm"),
        "golden_source": "reference",
        "metrics": Metrics() if outcome is Outcome.REFUSED else metrics(),
    }
    if outcome in _FAILURES:
        kind, stage = _FAILURES[outcome]
        known |= {
            "status": Status.XFAIL if it.expect else Status.FAIL,
            "reason": it.expect.reason if it.expect else "",
            "failed_stage": stage,
            "findings": [Finding(kind=kind, message=f"it {outcome}", evidence=["E a log line"])],
        }
    return Result(**known | fields)


def lab_fault(**fields):
    fault = Finding(kind="device-unreachable", message="phone: no answer. Plug it in.")
    return result("not-run", status="error", findings=[fault], reason=fault.message, **fields)


def run(folder, kind="stress", **fields):
    """Each is a day later than the last."""
    started = START + timedelta(days=next(_days))
    usual = {
        "id": f"{started:%Y%m%d}-{kind}",
        "suite": "nightly",
        "command": f"harness {kind}",
        "seed": 0,
        "host": "host",
        "harness_version": "0",
        "started": started,
        "ended": started + timedelta(minutes=1),
    }
    return Run(kind=kind, folder=folder, **usual | fields)


def record(folder, *results, **fields):
    return Record(run=run(folder, **fields), results=results)


def stored(store, folder, *results, **fields):
    made = record(folder, *results, **fields)
    store.save_run(made.run)
    for each in results:
        store.add(made.run.id, each)
    return made
