"""The reasoning of an investigation, on made-up runtimes."""

from itertools import cycle
from pathlib import Path

import pytest

from harness.campaigns.investigate.experiments import Tally, experiment
from harness.campaigns.investigate.factors import factors_of
from harness.campaigns.investigate.replay import pick
from harness.campaigns.investigate.shrinking import shrink
from harness.core.errors import UsageError
from harness.core.model import Source
from harness.core.scenario import Scenario
from tests import records

STORM = Scenario(name="storm", duration=8, lanes=8, processes=2, reload_every=1, faults=["stop"])
CASE = records.case(threads=4, converter="intree@1").but(scenario=STORM)
FAILURE = records.result("wrong").but(case=CASE)
FACTORS = {factor.name: factor for factor in factors_of(FAILURE)}


def tried(usual, *outcomes):
    results = cycle(map(records.result, outcomes))
    found = experiment(FACTORS["threads"], CASE, "wrong-output", usual, lambda _: next(results), 20)
    return found.bearing, found.runs


def test_one_failure_without_a_factor_rules_it_out():
    assert tried(Tally(5, 5), "works", "works", "wrong") == ("ruled-out", 3)


def test_a_rarer_failure_takes_more_passes_before_a_factor_is_called_needed():
    assert tried(Tally(5, 5), "works") == ("needed", 5)
    assert tried(Tally(5, 10), "works") == ("needed", 15)
    assert tried(Tally(1, 20), "works") == ("undecided", 20)


@pytest.mark.parametrize("outcome", ["crashed", "not-applicable"])
def test_another_failure_or_no_run_at_all_proves_nothing(outcome):
    assert tried(Tally(5, 5), outcome)[0] == "undecided"


def test_a_file_that_came_ready_is_tried_on_the_runtime_of_its_own_version():
    source = Source(export="file", format="artifact", path=Path("m.nb"), sha256="")
    failure = FAILURE.but(source=source, artifact=FAILURE.artifact.but(converter_version="0.1"))
    (factor,) = (each for each in factors_of(failure) if each.name == "version-mismatch")
    assert factor.remove(CASE).build == "intree@0.1"


def test_without_the_other_models_none_runs_beside():
    crowded = CASE.but(scenario=STORM.but(models=["rec"]), beside=[CASE.model])
    factors = {factor.name: factor for factor in factors_of(FAILURE.but(case=crowded))}
    assert factors["other-models"].remove(crowded) == CASE


def test_shrinking_keeps_only_what_the_failure_needs():
    def fails(case):
        return case.scenario.lanes >= 3 and case.scenario.reload_every

    needed = [FACTORS["concurrency"], FACTORS["reloading"]]
    smallest = shrink(CASE, list(FACTORS.values()), needed, fails)
    scenario = Scenario(name="storm", duration=0.5, lanes=3, reload_every=1)
    assert smallest == records.case().but(scenario=scenario)


def test_a_case_that_fails_only_as_it_is_stays_as_it_is():
    assert shrink(CASE, list(FACTORS.values()), [], lambda case: False) == CASE


def test_a_case_is_picked_by_part_of_its_id_and_by_default_is_the_failure(tmp_path):
    results = [records.result(scenario="steady"), records.result(scenario="shapes"), FAILURE]
    record = records.record(tmp_path, *results)
    assert (pick(record, None), pick(record, "stead")) == (FAILURE, results[0])
    with pytest.raises(UsageError, match="no case"):
        pick(record, "churn")
    with pytest.raises(UsageError, match="several"):
        pick(record.but(results=results[:2]), "phone")
