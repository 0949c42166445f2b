import numpy as np
import pytest

from harness.core.layout import Layout
from harness.formats.inspection import Tensor
from harness.models.layout.matching import assignments, candidates


def tensors(shapes, dtype="float32"):
    return [Tensor(name=name, dtype=dtype, shape=shape) for name, shape in shapes.items()]


def likeliest(source, converted):
    return next(assignments(candidates(source, converted)))


@pytest.mark.parametrize(
    ("source", "converted", "axes"),
    [
        ((1, 3, 8, 10), (1, 3, 8, 10), (0, 1, 2, 3)),
        ((1, 3, 8, 10), None, (0, 1, 2, 3)),
        ((1, 3, 8, 10), (1, 8, 10, 3), (0, 2, 3, 1)),
        ((1, 3, 8, 8), (1, 8, 8, 3), (0, 2, 3, 1)),
        ((1, 1, 8, 10), (1, 8, 10, 1), (0, 2, 3, 1)),
        ((1, 3, 8, 10), (None, None, None, 3), (0, 2, 3, 1)),
        ((1, 3, 48, 640), (1, 48, 320, 3), (0, 2, 3, 1)),  # the closest, when asked for it
        ((1, 5, 7), (1, 7, 5), (0, 2, 1)),
        ((2, 3, 4, 5), (2, 4, 3, 5), (0, 2, 1, 3)),
        ((1, 4, 1, 1), (1, 4), (0, 1)),
        ((5, 7), (1, 5, 7), (None, 0, 1)),
        ((5, 1, 7), (1, 5, 7), (1, 0, 2)),
        ((), (1,), (None,)),
    ],
)
def test_axes_are_followed_there_and_back(source, converted, axes):
    (options,) = candidates(tensors({"x": source}), tensors({"in0": converted}))
    (only,) = options
    array = np.random.default_rng(0).random(source, "float32")
    moved = only.apply(array)
    assert moved.shape == tuple(1 if axis is None else source[axis] for axis in axes)
    kept = [axis for axis in axes if axis is not None]
    order = kept + [axis for axis in range(len(source)) if axis not in kept]
    assert np.array_equal(moved.ravel(), array.transpose(order).ravel())
    assert np.array_equal(only.undo(moved), array)


@pytest.mark.parametrize(
    ("names", "positions"),
    [
        (["b.1", "/a/out"], [1, 0]),
        (["b_1", "wa/a/out"], [1, 0]),
        (["serving_default_b.1:0", "serving_default_a_out:0"], [1, 0]),
        (["out1", "out0"], [1, 0]),
        (["Identity_1", "Identity"], [1, 0]),
        (["b.1", "other"], [1, 0]),
        (["one", "other"], [0, 1]),
    ],
)
def test_tensors_of_one_shape_are_paired_by_name_then_by_number(names, positions):
    source = tensors({"/a/out": (1, 4), "b.1": (1, 4)})
    paired = likeliest(source, tensors(dict.fromkeys(names, (1, 4))))
    assert [each.position for each in paired] == positions


def test_shapes_overrule_numbers_and_outputs_come_back_in_the_source_s_order():
    source = tensors({"boxes": (1, 9, 4), "scores": (1, 9)})
    paired = likeliest(source, tensors({"Call:0": (1, 9), "Call:1": (1, 4, 9)}))
    restored = Layout(outputs=paired).restore([np.zeros((1, 9), "f"), np.zeros((1, 4, 9), "f")])
    assert [each.shape for each in restored] == [(1, 9, 4), (1, 9)]


def test_a_quantised_tensor_is_rounded_and_clipped():
    stored = Tensor(name="x", dtype="int8", shape=(3,), step=0.5, zero=-8)
    (only,) = likeliest(tensors({"x": (3,)}), [stored])
    assert only.apply(np.float32([0.8, -1, 500])).tolist() == [-6, -10, 127]
    assert only.undo(np.int8([-6, -128, 127])).tolist() == [1, -60, 67.5]


def test_a_type_that_the_file_does_not_record_has_32_bits():
    (only,) = likeliest(tensors({"y": (2,)}, "int64"), tensors({"y": None}, "unknown"))
    assert only.apply(np.int64([1, 2])).dtype == "int32"


@pytest.mark.parametrize("count", [12, 14])
def test_more_tensors_of_a_shape_than_the_source_has_cannot_be_paired(count):
    converted = {f"out{n}": (1, 2) for n in range(count)} | {"a": (1, 7), "b": (1, 7)}
    source = {f"y{n}": (1, 2) for n in range(13)} | {"z": (1, 7)}
    assert not list(assignments(candidates(tensors(source), tensors(converted))))
