import json

import numpy as np
import pytest

from harness.analysis.tasks import accuracy, readings
from harness.core.model import Model, Task
from harness.core.tolerance import Tolerance
from harness.core.workload import Sample, Workload

RNG = np.random.default_rng(0)


@pytest.fixture
def with_goldens(tmp_path):
    def make(*goldens, names=()):
        samples = []
        for index, golden in enumerate(goldens):
            np.save(tmp_path / f"{index}.npy", golden)
            samples.append(Sample(name=f"s{index}", inputs={}, goldens=[tmp_path / f"{index}.npy"]))
        (labels := tmp_path / "labels.json").write_text(json.dumps(names))
        return Workload(samples=samples, golden_source="x", tolerance=Tolerance(), labels=labels)

    return make


@pytest.fixture
def judge(with_goldens):
    return lambda task, golden, output: accuracy(
        Model(name="m", task=task), with_goldens(golden), [[output]]
    )


def steps(*classes):
    return np.eye(30, dtype=np.float32)[None, list(classes)]


def mask(width):
    return np.pad(np.ones((1, 1, 20, width), np.float32), [(0, 0)] * 3 + [(0, 100 - width)])


@pytest.mark.parametrize("task", [*Task, None])
@pytest.mark.parametrize(("fill", "reason"), [(np.nan, "NaN"), (np.inf, "NaN"), (0, "is zero")])
def test_nan_and_all_zeros_fail_whatever_the_task(judge, task, fill, reason):
    golden = steps(0, 0, 0)  # where zeros would decode and rank as the golden does
    measured = judge(task, golden, np.full_like(golden, fill))
    assert not measured.passed
    assert reason in measured.reason


def test_an_output_of_another_shape_fails(judge):
    assert "shapes" in judge(Task.TEXT, steps(1, 2), steps(1, 2, 0)).reason


def test_text_is_compared_as_read_and_not_step_by_step(judge):
    blanks = [0] * 30
    golden = steps(1, 1, 0, 2, *blanks)
    assert judge(Task.TEXT, golden, steps(1, 0, 0, 2, *blanks)).passed
    assert judge(Task.TEXT, golden, steps(1, 1, 0, 3, *blanks)).score == 0.5


@pytest.mark.parametrize("task", [Task.MASK, None])
def test_pixels_that_flip_at_a_masks_edge_are_no_defect(judge, task):
    measured = judge(task, mask(50), mask(51))
    assert (measured.passed, measured.max_error) == (True, 1)
    assert not judge(task, mask(50), mask(25)).passed


def test_top_1_may_change_between_tied_classes_only(judge):
    golden = np.float32([[5, 4.9, 3, -5, *[4] * 50]])
    assert judge(Task.CLASSIFICATION, golden, golden + 0.2 * np.eye(54)[1]).passed
    assert judge(Task.CLASSIFICATION, golden, golden + 2.1 * np.eye(54)[2]).score == 0


@pytest.mark.parametrize("task", [Task.CLASSIFICATION, None])
def test_the_right_answer_at_the_wrong_scale_fails(judge, task):
    golden = RNG.standard_normal((1, 10))
    assert "RMS error is 100%" in judge(task, golden, 2 * golden).reason


@pytest.mark.parametrize(
    ("task", "golden", "output", "words"),
    [
        (Task.TEXT, steps(1, 1, 0, 1, 2), steps(2, 0, 0, 0, 9), ("aab", "b<9>")),
        (Task.TEXT, steps(1), steps(1) * np.nan, ("a", "(NaN)")),
        (Task.TEXT, steps(1), np.ones(2), ("a", "(an output of shape [2])")),
        (Task.CLASSIFICATION, steps(2)[0], steps(7)[0], ("b", "class 7")),
        (Task.MASK, mask(50), mask(5), ("50.0% of the pixels", "5.0% of the pixels")),
    ],
)
def test_a_reading_sets_the_answer_beside_the_golden(with_goldens, task, golden, output, words):
    load = with_goldens(golden, names=["", "a", "b"])
    (reading,) = readings(Model(name="m", task=task), load, [[output]])
    assert (reading.expected, reading.got) == words


def test_one_wrong_sample_among_many_fails(with_goldens):
    goldens = RNG.standard_normal((12, 1, 50))
    outputs = [[0 * goldens[0]], *goldens[1:, None]]
    assert "for s0 alone" in accuracy(Model(name="m"), with_goldens(*goldens), outputs).reason


def test_float16_may_cost_less_than_quantising(with_goldens):
    load, model = with_goldens(golden := RNG.standard_normal((1, 50))), Model(name="m")
    assert accuracy(model, load, [[golden * 1.1]]).passed
    assert "5% is allowed in float16" in accuracy(model, load, [[golden * 1.1]], half=True).reason


def test_small_scores_beside_large_boxes_are_not_lost_to_quantising(judge):
    golden = RNG.uniform(0, 1, (1, 8, 100)) * np.repeat([640, 0.5], 4)[:, None]
    assert judge(None, golden, golden * 1.02).passed
    assert (
        "index 4 and 3 more" in judge(None, golden, golden * np.repeat([1, 0], 4)[:, None]).reason
    )
