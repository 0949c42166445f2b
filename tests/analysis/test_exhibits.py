import io
import math
from base64 import b64decode

import numpy as np
import pytest
from PIL import Image

from harness.analysis.exhibits import exhibits, with_worst_answer
from harness.core.exhibits import Exhibits
from harness.core.observation import Failure, Mismatch, Observation, SavedAnswer, Tick
from harness.core.workload import Sample

ANSWER = SavedAnswer(at=2e9, phase="load", lane=0, sample=0, threads=1, run=1, offset=0, count=1)


def shown(folder, got, golden, **fields):
    for name, array in (("got", got), ("golden", golden)):
        np.save(folder / name, array)
    files = {"files": [folder / "got.npy"], "goldens": [folder / "golden.npy"]}
    mismatch = Mismatch(answer=ANSWER, sample="s", difference="", **files, **fields)
    found = exhibits(Observation(mismatches=[mismatch]))
    assert Exhibits.model_validate_json(found.model_dump_json()).timeline == found.timeline
    return found.wrong_answer


def picture(text):
    return np.asarray(Image.open(io.BytesIO(b64decode(text))))


@pytest.mark.parametrize(
    ("shape", "wrong", "drawn", "plane"),
    [
        ((1, 1, 640, 480), (0, 0, 333, 77), (160, 120), ()),
        ((1, 3, 32, 48), (0, 2, 5, 5), (32, 48, 3), ()),
        ((1, 32, 48, 3), (0, 5, 5, 1), (32, 48, 3), ()),
        ((1, 21, 16, 16), (0, 7, 1, 1), (16, 16), (0, 7)),
        ((1, 40, 6625), (0, 3, 6001), (40, 158), ()),
    ],
)
def test_one_wrong_element_of_a_picture_can_be_seen(tmp_path, shape, wrong, drawn, plane):
    golden = np.random.default_rng(0).random(shape, np.float32)
    got = golden.copy()
    got[wrong] += 1
    found = shown(tmp_path, got, golden)
    assert [each.index for each in found.deviations] == [wrong]
    assert (picture(found.pictures.got).shape, found.pictures.plane) == (drawn, plane)
    assert np.count_nonzero(picture(found.pictures.difference)) == 1


@pytest.mark.parametrize("shape", [(), (3,), (1, 1000), (1, 1000, 1, 1), (100, 4)])
def test_a_list_of_numbers_is_no_picture(tmp_path, shape):
    found = shown(tmp_path, np.ones(shape, np.int8), np.zeros(shape, np.int8))
    assert found.pictures is None and (found.deviations[0].got, found.deviations[0].golden) == (
        1,
        0,
    )


def test_nan_is_the_worst_unless_the_comparison_knows_better(tmp_path):
    golden = np.zeros((8, 8))
    got = golden.copy()
    got[0, :3] = 5, math.nan, 0.1
    assert [it.index[1] for it in shown(tmp_path, got, golden).deviations] == [1, 0, 2]
    assert [it.index[1] for it in shown(tmp_path, got, golden, element=2).deviations] == [2, 1, 0]


def test_a_wrong_shape_is_told_as_such(tmp_path):
    found = shown(tmp_path, np.zeros((2, 3)), np.zeros((3, 2)))
    assert (found.shape, found.golden_shape, found.deviations) == ((2, 3), (3, 2), ())


def test_the_events_become_a_short_timeline():
    ticks = [Tick(at=n * 1e9, span=1e9, phase="load", inferences=10) for n in range(2, 2000)]
    death = Failure(at=3e9, kind="death", phase="load", call="run", inferences=17)
    first = Tick(at=1e9, span=1e9, phase="start", loads=1)
    timeline = exhibits(Observation(ticks=[first, *ticks], failures=[death])).timeline
    assert [(each.seconds, each.text) for each in timeline] == [
        (0, "Starting: 1 load."),
        (1, "Running: 19,980 inferences."),
        (3, "Worker 0 died after 17 inferences."),
    ]


def test_of_answers_judged_as_a_whole_the_furthest_is_shown(tmp_path):
    arrays = {"golden": [1, 1], "near": [1, 1.1], "far": [1, math.nan]}
    for name, values in arrays.items():
        np.save(tmp_path / name, values)
    golden, near, far = (tmp_path / f"{name}.npy" for name in arrays)
    samples = [Sample(name=name, inputs={}, goldens=[golden, golden]) for name in "ab"]
    seen = Observation(outputs=[[near, golden], [near, far]])
    found = with_worst_answer(seen, samples).wrong_answer
    assert (found.sample, found.output, found.deviations[0].index) == ("b", 1, (1,))
    assert with_worst_answer(seen, [Sample(name="a", inputs={})]).wrong_answer is None
