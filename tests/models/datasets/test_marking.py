import json

import numpy as np
import pytest
from PIL import Image

from harness.core.accuracy import LabelledSample
from harness.core.errors import NotApplicableError, UsageError
from harness.core.model import Model
from harness.models.datasets.batches import batches
from harness.models.datasets.marking import mark
from harness.models.sources import source
from harness.models.workload import workload
from tests.tiny_models import onnx_file

NAMES = ["", "a", "b", "c"]


def sample(label="", **fields):
    return LabelledSample(
        **{"name": "s", "files": {}, "shapes": {}, "size": 1} | fields, label=label
    )


def steps(*classes):
    return np.eye(4, dtype="f")[None, list(classes)]


@pytest.mark.parametrize(
    ("task", "label", "y", "errors", "weight"),
    [
        ("text", "abc", steps(1, 1, 2, 0, 3), 0, 3),
        ("text", "abc", steps(2, 3, 1), 2, 3),
        ("text", "abc", steps(1) * np.nan, 3, 3),
        ("text", "", steps(0), 0, 1),
        ("text", "a", np.concatenate([steps(1)] * 2), 0, 1),
        ("classification", "2", steps(2)[0], 0, 1),
        ("classification", "2", steps(1)[0], 1, 1),
        ("classification", "0", steps(0)[0] * np.nan, 1, 1),
        ("classification", "2 | 1", steps(2, 3)[0], 1, 2),
        ("classification", "2", np.int64([2]), 0, 1),
        ("classification", "1", np.float32([[0.9]]), 0, 1),
    ],
)
def test_an_answer_is_marked_against_its_label(task, label, y, errors, weight):
    marked = mark(Model(name="m", task=task), NAMES, sample(label), y)
    assert (marked.errors, marked.weight) == (errors, weight)


def test_a_mask_is_marked_against_a_picture_or_the_cores_of_polygons(tmp_path):
    model, y = Model(name="m", task="mask"), np.zeros((1, 1, 100, 100), "f")
    y[..., 21:80, 21:80] = y[..., :5, :] = 1  # a core, and something where nothing counts
    Image.new("L", (200, 200)).save(page := tmp_path / "page.png")
    regions = [
        {"transcription": "a", "points": [[0, 0], [200, 0], [200, 200], [0, 200]]},
        {"transcription": "###", "points": [[0, 0], [200, 0], [200, 12], [0, 12]]},
    ]
    assert mark(model, [], sample(json.dumps(regions), files={"x": page}), y).errors < 0.05
    assert mark(model, [], sample("[]", files={"x": page}), y).errors == 1
    Image.fromarray(np.uint8([[1], *[[0]] * 19])).save(tmp_path / "mask.png")
    marked = mark(model, [], sample(mask=tmp_path / "mask.png"), y)
    assert marked.errors == pytest.approx(1 - 500 / (500 + 59 * 59), abs=1e-4)


def test_a_batch_has_one_shape_and_a_bounded_size():
    samples = [sample(shapes={"x": (n % 2,)}, size=50 << 20) for n in range(5)]
    assert list(batches(samples)) == [[0, 2], [4], [1, 3]]


@pytest.fixture
def labelled(tmp_path):
    def make(labels, names=None):
        np.save(tmp_path / "x.npy", np.float32([[0, 0, 1]]))
        if names:
            (tmp_path / "names").write_text("\n".join(names))
        model = Model(
            name="m",
            task="classification",
            exports={"default": onnx_file(tmp_path)},
            samples=[{"input": tmp_path / "x.npy", "label": each} for each in labels],
            labels=names and tmp_path / "names",
        )
        return workload(model, source(model), labelled=True)

    return make


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        ([2, "class 0"], None),
        (["2", "0"], ["ant", "bee", "cat"]),
        (["cat", "ant"], ["ant", "bee", "cat"]),
        (["n3", "red ant"], ["n1 red ant", "n2 bee", "n3 cat"]),
        (["180", "0"], ["0", "90", "180"]),
    ],
)
def test_a_class_is_given_by_name_or_number(labelled, labels, names):
    samples = labelled(labels, names).labelled.samples
    assert [(each.label, each.golden.errors) for each in samples] == [("2", 0), ("0", 1)]


def test_a_label_that_is_no_class_is_never_counted_as_a_miss(labelled):
    with pytest.raises(UsageError, match=r'"cta" is not among .* Did you mean "cat"'):
        labelled(["cta"], ["ant", "bee", "cat"])
    with pytest.raises(UsageError, match="class 3, but the model has 3 classes"):
        labelled([3])
    with pytest.raises(NotApplicableError, match="nothing names its classes"):
        labelled(["cat"])


def test_the_digest_covers_every_label(labelled):
    assert labelled([1] * 20).sha256 != labelled([1] * 19 + [2]).sha256
