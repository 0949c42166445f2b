import json
from math import prod

import numpy as np
import pytest

from harness.core.layout import Arrangement, Layout
from harness.core.model import Input, Model
from harness.formats.inspection import Tensor
from harness.models.layout.fitting import _rewrite_new_shapes
from harness.models.new_shapes import new_shapes
from harness.models.references.base import RejectedError
from harness.models.selection import SampleRequest

PICTURE = (None, 3, None, None)
LARGE = 10 << 20


def stream(declared, usual, takes=lambda *sizes: True, model_bytes=LARGE):
    def infer(feed):
        if not takes(*feed["x"].shape):
            raise RejectedError("no")
        return [np.zeros(1)]

    inputs = (Input(name="x", dtype="float32", shape=declared),)
    model = Model(name="any", exports={"default": "any.onnx"})
    request = SampleRequest(model, inputs, {}, True, False, 0, False)
    found = new_shapes(request, {"x": np.zeros(usual, "float32")}, infer, model_bytes)
    return [each["x"] for each in found]


@pytest.mark.parametrize(
    ("declared", "usual", "takes"),
    [
        (PICTURE, (1, 3, 64, 64), lambda *_: True),
        (PICTURE, (1, 3, 224, 224), lambda n, c, h, w: h % 32 == w % 32 == 0),
        (PICTURE, (1, 3, 224, 224), lambda n, c, h, w: -h % 32 < 4 and -w % 32 < 4),
        (PICTURE, (1, 3, 64, 64), lambda n, c, h, w: h == w),
        (PICTURE, (1, 3, 48, 320), lambda n, c, h, w: h == 48 and w % 16 != 9),
        ((1, None), (1, 128), lambda n, length: length <= 200),
    ],
)
def test_no_shape_repeats_and_the_model_takes_them_all(declared, usual, takes):
    shapes = stream(declared, usual, takes)
    assert len(set(shapes)) == len(shapes) >= 48
    assert all(takes(*each) and each[0] == 1 for each in shapes)
    assert shapes[0] == tuple(map(max, *shapes))
    assert prod(shapes[0]) <= 4 * prod(usual)


def test_only_a_small_model_gets_far_larger_inputs():
    assert stream((None, 32), (8, 32)) == []
    assert stream((None, 32), (8, 32), model_bytes=5000)[0] == (256, 32)


def test_a_model_of_a_few_shapes_has_no_stream():
    assert stream((1, 16), (1, 16)) == []
    assert stream((1, None), (1, 64), lambda n, length: length in (32, 64, 128)) == []


@pytest.mark.parametrize(("width", "rewritten"), [(None, [[1, 8, 199, 3]]), (150, None)])
def test_a_converted_file_gets_the_shapes_in_its_own_order_if_it_takes_them(
    tmp_path, width, rewritten
):
    old, new = tmp_path / "old", tmp_path / "new"
    old.write_text(json.dumps([[[1, 3, 8, size]] for size in range(199, 99, -1)]))
    types = {"dtype": "float32", "source_dtype": "float32"}
    last = Arrangement(name="x", position=0, axes=(0, 2, 3, 1), source_rank=4, **types)
    tensor = Tensor(name="x", dtype="float32", shape=(1, 8, width, 3))
    _rewrite_new_shapes(old, [tensor], Layout(inputs=[last]), new)
    assert (json.loads(new.read_text())[0] if new.exists() else None) == rewritten
