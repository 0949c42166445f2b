from datetime import UTC, datetime

import pytest

from harness.core.case import Case
from harness.core.model import Model
from harness.core.record import Record
from harness.core.result import Result
from harness.core.run import Run
from harness.core.scenario import ONCE

NOW = datetime.now(UTC)
CASE = Case(device="local", model=Model.model_construct(name="m"), scenario=ONCE)
RUN = Run(
    id="r", kind="stress", command="", seed=0, folder="r", host="h", harness_version="0",
    started=NOW, ended=NOW,
)  # fmt: skip


def record(statuses, run=RUN):
    results = [
        Result(case=CASE, status=status, outcome="works", started=NOW, ended=NOW)
        for status in statuses.split()
    ]
    return Record(run=run, results=results)


@pytest.mark.parametrize(
    ("statuses", "code"),
    [
        ("pass skip xfail xpass", 0),
        ("pass fail", 1),
        ("error fail", 1),
        ("pass error", 3),
        ("skip", 3),
        ("", 3),
    ],
)
def test_the_exit_code_says_whose_fault_it_is(statuses, code):
    assert record(statuses).verdict.exit_code == code


@pytest.mark.parametrize("change", [{"interrupted": True}, {"ended": None}])
def test_an_unfinished_run_is_no_pass(change):
    assert record("pass", RUN.but(**change)).verdict == "error"


def test_a_case_id_shows_only_what_differs_from_the_defaults():
    assert CASE.but(converter="intree", seed=7).id == "local/m/intree/once"
    mismatched = CASE.but(converter="intree@0.2", precision="int8-weights", shapes={"x": "1,3"})
    assert mismatched.id == "local/m/intree/once,converter=intree@0.2,precision=int8-weights,x=1x3"
