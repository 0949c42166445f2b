"""The agent applies what analysis/comparison.py allows, to every element of every output."""

import numpy as np
import pytest

from harness.core.result import Outcome
from harness.core.tolerance import Tolerance
from tests.analysis.test_comparison import heads

ECHO = """
class Echo:
    def run(self, inputs):
        return [inputs["first"], inputs["second"]]
def load(path, options):
    return Echo()
"""


def damaged(head, factor):
    head = head.copy()
    head[0, -1, -1] *= factor  # the very last score
    return head


def echoing(rig, dtype):
    """The first three answers are right, within their tolerance, and the last three wrong."""
    goldens = heads(anchors=371).astype(dtype)
    factors = (1, 1.001, 0.999, 0, 1.5, np.nan)
    rig.workload = rig.samples(
        ({"first": golden, "second": damaged(golden, factor)}, [golden, golden])
        for golden, factor in zip(goldens, factors, strict=True)
    )


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16"])
def test_one_wrong_score_beside_large_boxes_is_found_in_any_output(rig, dtype):
    echoing(rig, dtype)
    found = rig.observe(rig.job(backend=ECHO)).mismatches
    assert [each.sample for each in found] == ["sample-3", "sample-4", "sample-5"]
    assert {(each.output, each.element) for each in found} == {(1, 371 * 6 - 1)}
    assert np.array_equal(np.load(found[0].goldens[1]), np.load(rig.workload.samples[3].goldens[1]))


def test_a_users_own_tolerance_is_of_the_whole_tensor(rig):
    echoing(rig, "float32")
    rig.workload = rig.workload.but(tolerance=Tolerance(relative=1e-3))
    assert [each.sample for each in rig.observe(rig.job(backend=ECHO)).mismatches] == ["sample-5"]


def widths(rig):
    inputs = [np.full((rows, 4), n, np.float32) for n, rows in enumerate((3, 3, 5, 3, 5, 8))]
    rig.workload = rig.samples([({"x": x}, [2 * x]) for x in inputs])


@pytest.mark.parametrize(
    "scenario",
    [
        {},
        {"lanes": 3, "predictor": "shared"},
        {"lanes": 2, "predictor": "handoff", "duration": 0.05},
        {"lanes": 2, "predictor": "clone", "duration": 0.05, "reload_every": 3},
        {"lanes": 4, "processes": 2, "duration": 0.05},
    ],
    ids=str,
)
def test_a_predictor_is_given_one_shape_and_every_sample_still_runs(rig, scenario):
    widths(rig)
    seen = rig.observe(rig.job("one-shape", **scenario))
    assert (seen.failures, seen.mismatches, len(seen.outputs)) == ((), (), 6)


def test_a_scenario_that_varies_shapes_gives_them_all_to_one_predictor(rig):
    widths(rig)
    assert rig("one-shape", vary_shapes=True).outcome == Outcome.CRASHED


def test_a_transient_workload_stays_neither_in_the_cache_nor_on_the_device(rig, monkeypatch):
    monkeypatch.delattr("harness.agent.tensors.cached_pack")
    rig.workload = rig.workload.but(transient=True)
    assert rig().metrics.checked == 5
    assert not rig.connection.run(f"find {rig.connection.workdir} -name inputs").text
