"""Each gate, on made-up results in a real store."""

import numpy as np
import pytest

from harness.analysis.statistics.paired import paired_drop
from harness.campaigns.bench.rounds import TURN
from harness.campaigns.signoff.deliverables import Deliverable
from harness.campaigns.signoff.evidence import Evidence
from harness.campaigns.signoff.gates import (
    accuracy,
    failure_rate,
    growth,
    latency,
    model_size,
    peak_memory,
    regression,
    slowdown,
    suites,
    versions,
)
from harness.campaigns.signoff.review import Review
from harness.campaigns.signoff.timing import TIMING
from harness.config.policy import Gates, Policy
from harness.core.accuracy import ACCURACY, LabelledAccuracy
from harness.core.cache import home_dir
from harness.core.digest import digest_of
from harness.core.result import Provenance
from harness.core.scenario import ONCE, Scenario
from harness.scheduler.fingerprint import fingerprint_of
from harness.store.evidence import EvidenceStore
from harness.store.results import Store
from tests import records

STEADY = Scenario(name="steady", duration=5)
CHURN = Scenario(name="churn", duration=5, reload_every=1)
USUAL = records.result()
ARTIFACT = USUAL.artifact
RELEASE = records.build("intree@1")
RATES = {"per_inference": "1%", "per_load": "5%", "per_process": "5%"}


def fingerprint(case, artifact=ARTIFACT):
    known = Provenance(facts=USUAL.facts, build=records.build(case.build), artifact=artifact)
    found = fingerprint_of(case, known, None)
    return found.but(workload={"samples": digest_of(case.model.samples)}, loaded={})


class Unchanged:
    """Stands in for the host and the device, on which the artifact that ships is `ARTIFACT`."""

    faults = {}
    fingerprint = staticmethod(fingerprint)

    def builds(self, case):
        return {records.build(case.build).sha256}

    def on_device(self, device, paths):
        return {}

    def has_artifact_of(self, case, failure):
        return failure.artifact.sha256 == ARTIFACT.sha256

    def artifact_bytes(self, case):
        return ARTIFACT.size

    def is_other_name_for(self, failure, device):
        return False


def ran(scenario=STEADY, outcome="works", **fields):
    result = records.result(outcome, **{"golden_kind": "independent", **fields})
    return result.but(case=result.case.but(scenario=scenario))


def of_model(**changes):
    case = ran().case
    return ran().but(case=case.but(model=case.model.but(**changes)))


@pytest.fixture(autouse=True)
def _one_store(tmp_path_factory, monkeypatch):
    """`judge` leaves it empty, and making a database takes longer than any of these tests."""
    monkeypatch.setenv("HARNESS_HOME", str(tmp_path_factory.getbasetemp() / "gates"))


def judge(gate, *results, before=(), accept_emulated=False, must_run=(), **gates):
    store = Store()
    starts = [] if any(it.case.scenario == ONCE for it in before) else [ran(ONCE)]
    old = [it.but(build=RELEASE, case=it.case.but(build=RELEASE.spec)) for it in (*starts, *before)]
    stored = []
    for repeat, result in enumerate((*results, *old)):
        case = result.case.but(repeat=repeat)
        made = fingerprint(case, result.artifact or ARTIFACT)
        stored.append(result.but(case=case, fingerprint=made))
    run = records.stored(store, home_dir() / "run", *stored).run
    policy = Policy(
        devices="phone",
        models="rec",
        suites="s",
        accept_emulated=accept_emulated,
        must_run=must_run,
    )
    base = records.case()
    asked = Deliverable(base, "", Gates(**gates), {"cpu"}, (base.but(scenario=STEADY),))
    evidence = Evidence(EvidenceStore(store), Unchanged(), policy, "this sign-off")
    found = list(gate(Review(asked, policy, evidence, RELEASE, False)))
    store.forget(run.id)
    return found


def standings(*arguments, **keywords):
    return [said.state for said in judge(*arguments, **keywords)]


@pytest.mark.parametrize(
    "result",
    [
        ran(artifact=ARTIFACT.but(sha256="another")),
        ran(device="another"),
        ran(threads=4),
        ran(STEADY.but(duration=1)),
        ran(STEADY.but(lanes=2)),
        ran(emulated=True),
        ran(metrics=records.metrics(checked=0)),
        ran(inconclusive=["latency-bound"]),
        of_model(quantised={"agreement": 0}),
        of_model(samples=["easy.npy"]),
    ],
)
def test_a_pass_of_anything_else_is_no_evidence(result):
    assert standings(suites, ran()) == ["met"]
    (said,) = judge(suites, result)
    assert (said.state, [case.scenario for case in said.wanted]) == ("unproven", [STEADY])


def test_a_fault_that_took_no_effect_is_neither_a_pass_nor_a_regression():
    idle = ran(inconclusive=["fault"])
    assert standings(suites, idle) == ["unproven"]
    assert standings(regression, idle, before=[idle]) == ["met"]


def test_a_later_pass_excuses_no_failure():
    assert standings(suites, ran(outcome="wrong"), ran())[0] == "failed"


def test_a_failure_outside_the_suites_counts_unless_it_was_provoked():
    assert "failed" in standings(suites, ran(), ran(CHURN, "crashed"))
    assert standings(suites, ran(), ran(CHURN.but(force=True), "crashed")) == ["met"]


def test_an_emulated_device_vouches_only_if_accepted_and_never_for_latency():
    timed = ran(TIMING, emulated=True)
    limit = {"percentile": 90, "under": "1s"}
    assert standings(suites, ran(emulated=True), accept_emulated=True) == ["met"]
    assert standings(latency, timed, accept_emulated=True, latency=limit) == ["unproven"]


@pytest.mark.parametrize(
    ("now", "before", "standing"),
    [
        ("works", (), "met"),
        ("wrong", (), "unproven"),
        ("wrong", ("works",), "failed"),
        ("wrong", ("wrong",), "met"),
    ],
)
def test_a_regression_is_a_failure_that_the_last_release_did_not_have(now, before, standing):
    earlier = [ran(outcome=outcome) for outcome in before]
    assert standings(regression, ran(outcome=now), before=earlier) == [standing]


def test_many_inferences_in_one_process_say_little_of_loads_and_starts():
    result = ran(metrics=records.metrics(checked=1_000_000))
    found = judge(failure_rate, result, failure_rate=RATES)
    assert [(said.state, said.more_needed) for said in found] == [
        ("met", None),
        ("unproven", 58),
        ("unproven", 58),
    ]
    assert found[2].wanted[0].scenario.restart_every == 1


def test_a_rate_that_has_seen_a_failure_is_not_run_until_it_looks_good():
    result = ran(outcome="wrong", metrics=records.metrics(wrong=1))
    said = judge(failure_rate, result, failure_rate=RATES)[0]
    assert (said.state, said.wanted) == ("unproven", ())


@pytest.mark.parametrize(
    ("churn", "standing"),
    [
        (ran(CHURN), "met"),
        (ran(CHURN, inconclusive=["thread-leak"]), "unproven"),
        (ran(CHURN.but(checks=())), "unproven"),
        (ran(CHURN, "degraded"), "failed"),
    ],
)
def test_growth_needs_every_detector_to_have_concluded(churn, standing):
    assert standings(growth, ran(), churn, growth=True)[0] == standing


@pytest.mark.parametrize(
    ("percentile", "under", "standing"),
    [(90, "30ms", "met"), (90, "15ms", "failed"), (50, "15ms", "met"), (99, "30ms", "unproven")],
)
def test_a_percentile_is_claimed_only_with_enough_calls(percentile, under, standing):
    limit = {"percentile": percentile, "under": under}
    assert standings(latency, ran(TIMING), latency=limit) == [standing]


@pytest.mark.parametrize(
    ("medians", "standing"),
    [([10.5] * 16, "met"), ([12] * 16, "failed"), ([7, 17] * 8, "unproven"), ([9], "unproven")],
)
def test_slowdown_is_decided_only_where_the_rounds_agree(medians, standing):
    turns = [ran(TURN, metrics=records.metrics(ms)) for ms in medians]
    assert standings(slowdown, *turns, before=[ran(TURN)] * 16, slowdown="10%") == [standing]


@pytest.mark.parametrize(("peak", "standing"), [(9e6, "met"), (11e6, "failed"), (None, "unproven")])
def test_memory_that_cannot_be_read_is_not_zero(peak, standing):
    timed = ran(TIMING, metrics=records.metrics(peak_rss_bytes=peak))
    assert standings(peak_memory, timed, peak_memory="10MB") == [standing]


@pytest.mark.parametrize(("limit", "standing"), [("1kB", "met"), ("999B", "failed")])
def test_model_size_is_the_artifacts(limit, standing):
    assert standings(model_size, ran(), model_size=limit) == [standing]


@pytest.mark.parametrize(
    ("stamp", "rule", "standing"),
    [("v9.0", "require", "met"), ("8.0", "warn", "warning"), ("8.0", "require", "failed")],
)
def test_differing_versions_warn_unless_the_policy_says_otherwise(stamp, rule, standing):
    result = ran(artifact=ARTIFACT.but(converter_version=stamp))
    assert standings(versions, result, versions=rule) == [standing]


def test_a_wrong_answer_is_one_failed_inference():
    half = records.metrics(checked=18, wrong=9, process_starts=3, loads=3)
    found = judge(failure_rate, ran(outcome="wrong", metrics=half), failure_rate=RATES)
    assert found[0].message.startswith("9 of 18 inferences failed")


@pytest.mark.parametrize("kind", ["self", "none", None])
def test_an_artifact_that_was_only_compared_with_itself_is_unproven(kind):
    met, doubt = judge(suites, ran(golden_kind=kind))
    assert (met.state, doubt.state, doubt.kind) == ("met", "unproven", "self-golden")
    assert all(cure in doubt.message for cure in ("source", "goldens", "labels", "waiver"))


def test_a_skip_blocks_only_where_the_policy_says_that_the_scenario_must_run():
    idle = ran(inconclusive=["fault"])
    assert "skipped" not in [said.kind for said in judge(suites, idle)]
    assert "skipped" in [said.kind for said in judge(suites, idle, must_run="steady")]


LOAD = records.Metrics(loads=1, failed_loads=1)
LACKING = [records.Finding(kind="library-missing", message="no librt.so")]


@pytest.mark.parametrize("gate", [regression, slowdown])
@pytest.mark.parametrize(
    ("start", "standing"),
    [
        (ran(ONCE, "refused", metrics=LOAD), "warning"),
        (ran(ONCE, "refused", failed_stage="convert"), "warning"),
        (ran(ONCE, "not-applicable"), "warning"),
        (ran(ONCE, "not-applicable", artifact=ARTIFACT), "unproven"),
        (ran(ONCE, "refused", failed_stage="push"), "unproven"),
        (ran(ONCE, "refused", metrics=LOAD, findings=LACKING), "unproven"),
        (ran(ONCE, "crashed", metrics=records.Metrics()), "unproven"),
    ],
)
def test_only_a_clean_refusal_excuses_the_last_release(gate, start, standing):
    (said,) = judge(gate, ran(), before=[start], slowdown="10%")
    assert (said.state, said.compared) == (standing, False)


@pytest.mark.parametrize(("screen", "standing"), [("on", "met"), ("off", "unproven")])
def test_a_sleeping_phones_times_satisfy_no_gate(screen, standing):
    facts = USUAL.facts.but(android=True, screen=screen)
    limit = {"percentile": 90, "under": "1s"}
    assert standings(latency, ran(TIMING, facts=facts), latency=limit) == [standing]
    turns = [ran(TURN, facts=facts)] * 16
    assert standings(slowdown, *turns, before=turns, slowdown="10%") == [standing]


def marked(wrong, samples):
    errors = [index < wrong for index in range(samples)]
    found = LabelledAccuracy(measure="top-1", data="d", weights=[1] * samples, errors=errors)
    return ran(ACCURACY, labelled=found)


@pytest.mark.parametrize(
    ("wrong", "before", "samples", "expected"),
    [
        (100, 100, 1000, ["met", "met"]),
        (101, 100, 1000, ["failed", "met"]),
        (50, 40, 1000, ["met", "unproven"]),
        (80, 40, 1000, ["met", "failed"]),
        (0, 0, 20, ["met", "unproven"]),
    ],
)
def test_accuracy_has_a_floor_and_a_greatest_drop(monkeypatch, wrong, before, samples, expected):
    limits = {"at_least": "90%", "max_drop": "1%"}
    now, then = marked(wrong, samples), marked(before, samples)
    assert standings(accuracy, now, before=[then], accuracy=limits) == ["unproven"]  # no labels
    monkeypatch.setitem(accuracy.__globals__, "is_labelled", lambda model: True)
    assert standings(accuracy, now, before=[then], accuracy=limits) == expected


@pytest.mark.parametrize(("samples", "lost", "gained"), [(100, 0.02, 0), (400, 0.05, 0.03)])
def test_the_interval_of_a_drop_covers_the_true_one(samples, lost, gained):
    luck = np.random.default_rng(0).random((400, samples))
    highs = [
        paired_drop(it > 1 - gained, 1.0 * (it < lost), [1] * samples, 0.95).high for it in luck
    ]
    assert np.mean(np.array(highs) >= lost - gained) >= 0.95
