"""Each gate, on made-up results."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from harness.campaigns.bench.rounds import TURN
from harness.campaigns.signoff import artifacts, correctness, reliability, timing
from harness.campaigns.signoff.evidence import Archive, Dossier
from harness.campaigns.signoff.subjects import Subject
from harness.config.policy import Gates
from harness.core.scenario import Scenario
from tests import records

STEADY = Scenario(name="steady", duration=5)
CHURN = Scenario(name="churn", duration=5, reload_every=1)
ARTIFACT = records.result().artifact
WORKBENCH = SimpleNamespace(artifact=lambda case, facts: ARTIFACT)
RATES = {"per_inference": "1%", "per_load": "5%", "per_process": "5%"}


def ran(scenario=STEADY, outcome="works", **fields):
    result = records.result(outcome, **fields)
    return result.but(case=result.case.but(scenario=scenario))


def of_model(**changes):
    case = ran().case
    return ran().but(case=case.but(model=case.model.but(**changes)))


def judge(gate, *results, before=(), accept_emulated=False, **gates):
    run = records.run(Path())

    def archive(of):
        return Archive([records.Record(run=run, results=of)], WORKBENCH, accept_emulated)

    base = records.case()
    subject = Subject(base, "", Gates(**gates), (base.but(scenario=STEADY),))
    release = records.build("intree@1")
    return list(gate(Dossier(subject, archive(results), release, archive(before), 0.95, False)))


def standings(*arguments, **keywords):
    return [check.standing for check, _ in judge(*arguments, **keywords)]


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
    assert standings(correctness.suites, ran()) == ["met"]
    ((check, wanted),) = judge(correctness.suites, result)
    assert (check.standing, [case.scenario for case in wanted]) == ("unproven", [STEADY])


def test_a_fault_that_took_no_effect_is_neither_a_pass_nor_a_regression():
    idle = ran(inconclusive=["fault"])
    assert standings(correctness.suites, idle) == ["unproven"]
    assert standings(correctness.regression, idle, before=[idle]) == ["met"]


def test_a_later_pass_excuses_no_failure():
    assert standings(correctness.suites, ran(outcome="wrong"), ran()) == ["failed"]


def test_a_failure_outside_the_suites_counts_unless_it_was_provoked():
    assert "failed" in standings(correctness.suites, ran(), ran(CHURN, "crashed"))
    assert standings(correctness.suites, ran(), ran(CHURN.but(force=True), "crashed")) == ["met"]


def test_an_emulated_device_vouches_only_if_accepted_and_never_for_latency():
    timed = ran(timing.TIMING, emulated=True)
    limit = {"percentile": 90, "under": "1s"}
    assert standings(correctness.suites, ran(emulated=True), accept_emulated=True) == ["met"]
    assert standings(timing.latency, timed, accept_emulated=True, latency=limit) == ["unproven"]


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
    assert standings(correctness.regression, ran(outcome=now), before=earlier) == [standing]


def test_many_inferences_in_one_process_say_little_of_loads_and_starts():
    result = ran(metrics=records.metrics(checked=1_000_000))
    found = judge(reliability.failure_rate, result, failure_rate=RATES)
    assert [(check.standing, check.more_needed) for check, _ in found] == [
        ("met", None),
        ("unproven", 58),
        ("unproven", 58),
    ]
    assert found[2].wanted[0].scenario.restart_every == 1


def test_a_rate_that_has_seen_a_failure_is_not_run_until_it_looks_good():
    result = ran(outcome="wrong", metrics=records.metrics(wrong=1))
    check, wanted = judge(reliability.failure_rate, result, failure_rate=RATES)[0]
    assert (check.standing, wanted) == ("unproven", ())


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
    assert standings(reliability.growth, ran(), churn, growth=True)[0] == standing


@pytest.mark.parametrize(
    ("percentile", "under", "standing"),
    [(90, "30ms", "met"), (90, "15ms", "failed"), (50, "15ms", "met"), (99, "30ms", "unproven")],
)
def test_a_percentile_is_claimed_only_with_enough_calls(percentile, under, standing):
    limit = {"percentile": percentile, "under": under}
    assert standings(timing.latency, ran(timing.TIMING), latency=limit) == [standing]


@pytest.mark.parametrize(
    ("medians", "standing"),
    [([10.5] * 16, "met"), ([12] * 16, "failed"), ([7, 17] * 8, "unproven"), ([9], "unproven")],
)
def test_slowdown_is_decided_only_where_the_rounds_agree(medians, standing):
    turns = [ran(TURN, metrics=records.metrics(ms)) for ms in medians]
    assert standings(timing.slowdown, *turns, before=[ran(TURN)] * 16, slowdown="10%") == [standing]


@pytest.mark.parametrize(("peak", "standing"), [(9e6, "met"), (11e6, "failed"), (None, "unproven")])
def test_memory_that_cannot_be_read_is_not_zero(peak, standing):
    timed = ran(timing.TIMING, metrics=records.metrics(peak_rss_bytes=peak))
    assert standings(timing.peak_memory, timed, peak_memory="10MB") == [standing]


@pytest.mark.parametrize(("limit", "standing"), [("1kB", "met"), ("999B", "failed")])
def test_model_size_is_the_artifacts(limit, standing):
    assert standings(artifacts.model_size, ran(), model_size=limit) == [standing]


@pytest.mark.parametrize(
    ("stamp", "rule", "standing"),
    [("v9.0", "require", "met"), ("8.0", "warn", "warning"), ("8.0", "require", "failed")],
)
def test_differing_versions_warn_unless_the_policy_says_otherwise(stamp, rule, standing):
    result = ran(artifact=ARTIFACT.but(converter_version=stamp))
    assert standings(artifacts.versions, result, versions=rule) == [standing]
