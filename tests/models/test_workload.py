import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from harness.analysis.tasks import names_of, readings
from harness.config.catalog import load_catalog
from harness.core.errors import UsageError
from harness.core.model import Model
from harness.models import drawing
from harness.models.sources import source
from harness.models.workload import workload
from tests import ppocr
from tests.models.shipped import shipped_nb
from tests.tiny_models import DOUBLING, onnx_file

PICTURE = "(float[1, 3, 8, 16] x) => (float[1, 3, 8, 16] y) { y = Neg(x) }"


@pytest.fixture
def tiny(tmp_path):
    return lambda graph=DOUBLING, **entry: Model(
        name="tiny", exports={"default": onnx_file(tmp_path, graph)}, **entry
    )


@pytest.fixture
def opaque(tmp_path):
    (tmp_path / "shipped.nb").write_bytes(b"\2\0v2.12")
    return Model(name="shipped", exports={"default": tmp_path / "shipped.nb"})


@pytest.fixture
def npy(tmp_path):
    def save(name, value):
        np.save(tmp_path / name, value)
        return tmp_path / f"{name}.npy"

    return save


def made(model, **options):
    return workload(model, source(model), **options)


def inputs_of(load, name="x"):
    return [np.load(sample.inputs[name]) for sample in load.samples]


def goldens_of(load):
    return [[np.load(path) for path in sample.goldens] for sample in load.samples]


def test_seeded_samples_differ_from_each_other_and_with_the_seed(tiny):
    both = [*inputs_of(made(tiny())), *inputs_of(made(tiny(), seed=1))]
    assert len({x.tobytes() for x in both}) == len(both) == 12


@pytest.mark.parametrize(
    ("under_test", "golden_source"), [("intree", "onnxruntime@"), ("onnxruntime", "reference")]
)
def test_no_runtime_is_its_own_golden(tiny, under_test, golden_source):
    load = made(tiny(), under_test=under_test)
    assert load.golden_source.startswith(golden_source)
    np.testing.assert_array_equal(goldens_of(load)[3][0], 2 * inputs_of(load)[3])


def test_the_users_goldens_come_first_even_where_the_model_disagrees(tiny, npy):
    samples = [
        {"input": npy(f"x{n}", [n, 1.0]), "goldens": [npy(f"y{n}", [7.0, n])]} for n in (1, 2)
    ]
    load = made(tiny(samples=samples))
    assert load.golden_source == "user files"
    np.testing.assert_array_equal(goldens_of(load)[1][0], np.float32([[7, 2]]), strict=True)
    np.testing.assert_array_equal(inputs_of(load)[1], np.float32([[2, 1]]), strict=True)


def test_a_lone_sample_is_joined_by_seeded_ones_of_its_shape(tiny, npy):
    load = made(tiny(samples=[npy("x", np.ones((1, 5)))]))
    assert load.samples[0].name == "x.npy"
    assert [x.shape for x in inputs_of(load)] == [(1, 5)] * 6


def test_an_edited_sample_is_not_served_from_the_cache(tiny, npy):
    for value in (1.0, 2.0):
        assert goldens_of(made(tiny(samples=[npy("x", [[value]])])))[0][0] == 2 * value


def test_a_folder_of_pictures_is_resized_and_normalised(tiny, tmp_path):
    (folder := tmp_path / "pictures").mkdir()
    Image.new("RGB", (50, 50), "red").save(folder / "a.PNG")
    Image.new("RGBA", (5, 5), (0, 0, 0, 0)).save(folder / "b.png")
    (folder / "notes.txt").touch()
    red, clear = inputs_of(made(tiny(PICTURE, samples=[folder], pixels={"bgr": True})))
    assert red.shape == (1, 3, 8, 16)
    assert (red[0, :, 0, 0].tolist(), clear[0, :, 0, 0].tolist()) == ([-1, -1, 1], [1, 1, 1])


def test_ocr_rec_reads_a_users_picture_of_another_size(tmp_path):
    image, text = drawing.line(np.random.default_rng(1), 96, 640, 9)
    image.save(tmp_path / "line.jpg")
    model = load_catalog(None).model("ocr_rec").but(samples=[tmp_path / "line.jpg"])
    load = made(model)
    reading = readings(model, load, goldens_of(load))[0]
    assert (reading.sample, reading.got) == ("line.jpg", text)
    assert Image.open(reading.picture).size == (320, 48)


def test_samples_that_cannot_have_the_asked_shape_are_left_out_with_a_warning(tiny, npy):
    load = made(tiny(samples=[npy("x", np.ones((1, 5)))]), shapes={"x": (1, 9)})
    assert {x.shape for x in inputs_of(load)} == {(1, 9)}
    assert load.warnings == ("1 of the model's samples do not suit x=1,9",)


def test_shapes_vary_around_the_usual_one_and_only_as_the_model_accepts(tiny):
    by_eights = """(float[1, n] x) => (float[m, 8] y) <int64[2] to = {-1, 8}>
        { y = Reshape(x, to) }"""
    load = made(tiny(by_eights), shapes={"x": (1, 64)}, vary_shapes=True)
    widths = [x.shape[1] for x in inputs_of(load)]
    assert widths[0] == 64
    assert min(widths) < 64 < max(widths)
    assert not any(width % 8 for width in widths)


def test_axes_that_inputs_share_vary_together(tiny):
    graph = "(int64[1, n] a, int64[1, n] b) => (int64[1, n] y) { y = Sub(a, b) }"
    load = made(tiny(graph), vary_shapes=True)
    assert len({x.shape for x in inputs_of(load, "b")}) > 3


def test_a_model_with_fixed_shapes_says_that_none_were_varied(tiny):
    load = made(tiny(PICTURE), vary_shapes=True)
    assert len(load.samples) == 6
    assert "shapes were not varied" in load.warnings[0]


def test_goldens_that_all_zeros_would_match_are_a_warning(tiny):
    graph = "(float[4] x) => (float[4] y) <float w = {1e-9}> { y = Mul(x, w) }"
    assert "all zeros would match" in made(tiny(graph)).warnings[0]


def test_a_model_that_needs_positive_inputs_gets_them(tiny):
    load = made(tiny("(float[64] x) => (float[64] y) { y = Sqrt(x) }"))
    assert np.isfinite(goldens_of(load)).all()


@pytest.mark.parametrize(
    ("shapes", "complaint"),
    [
        ({"xx": (1, 3, 48, 320)}, 'unknown input "xx". Did you mean "x"'),
        ({"x": (1, 3, 32, 320)}, r"declares x=\?,3,48,\?"),
        ({"x": (3, 48, 320)}, "cannot take x=3,48,320"),
        ({"x": (99999, 3, 48, 99999)}, "too large"),
    ],
)
def test_a_wrong_input_shape_is_a_usage_error(shapes, complaint):
    with pytest.raises(UsageError, match=complaint):
        made(load_catalog(None).model("ocr_rec"), shapes=shapes)


def test_open_axes_are_guessed_until_the_model_accepts():
    load = made(load_catalog(None).model(str(ppocr.onnx_file("rec"))))
    assert inputs_of(load)[0].shape == (1, 3, 48, 320)


def test_a_shape_that_fails_inside_the_model_is_a_usage_error(tiny):
    pyramid = """(float[1, 3, h, w] x) => (float[1, 3, h, w] y) <float[4] up = {1, 1, 16, 16}> {
        small = AveragePool<kernel_shape = [16, 16], strides = [16, 16]>(x)
        large = Resize(small, , up)
        y = Add(x, large)
    }"""
    assert made(tiny(pyramid), shapes={"x": (1, 3, 32, 32)}).golden_source
    with pytest.raises(UsageError, match="tiny rejects x=1,3,40,40"):
        made(tiny(pyramid), shapes={"x": (1, 3, 40, 40)})


@pytest.mark.parametrize(
    ("value", "golden", "complaint"),
    [
        (np.ones((2, 2, 2)), None, r"x.npy holds x=2,2,2, but the model takes x=1,\?"),
        (np.ones((1, 2), np.uint8), None, "holds uint8, but"),
        (np.array([["a"]]), None, "holds no numbers"),
        (np.array([[{}]]), None, "Write it with numpy.save"),
        ([[np.nan]], None, "gives NaN"),
        ([[1.0]], [np.nan], "y.npy holds NaN"),
        ([[1.0]], [1.0, 2.0], "has goldens of shapes"),
    ],
)
def test_a_wrong_sample_is_named(tiny, npy, value, golden, complaint):
    sample = {"input": npy("x", value), "goldens": [npy("y", golden)] if golden else []}
    with pytest.raises(UsageError, match=complaint):
        made(tiny(samples=[sample]))


def test_a_missing_or_unreadable_picture_is_named(tiny, tmp_path):
    with pytest.raises(UsageError, match=r"cannot read .*a\.png: No such file"):
        made(tiny(PICTURE, samples=[tmp_path / "a.png"]))
    (tmp_path / "a.png").write_text("not found")
    with pytest.raises(UsageError, match=r"cannot read .*a\.png.*A sample is a picture"):
        made(tiny(PICTURE, samples=[tmp_path / "a.png"]))


def test_an_artifact_has_inputs_from_the_user_or_an_inspection_and_no_goldens(opaque):
    with pytest.raises(UsageError, match="--input-shape"):
        made(opaque)
    load = made(opaque, shapes={"image": (1, 7)})
    assert (load.golden_source, inputs_of(load, "image")[5].shape) == (None, (1, 7))
    converted = load_catalog(None).model(str(shipped_nb(load_catalog(None).model("ocr_rec"))))
    load = made(converted)
    assert (load.golden_source, inputs_of(load)[0].shape) == (None, (1, 3, 48, 320))
    assert len({x.shape for x in inputs_of(made(converted, vary_shapes=True))}) > 3


def test_an_artifact_with_the_users_golden_runs_only_that_sample(opaque, npy):
    sample = {"inputs": {"ids": npy("x", np.int32([1, 2]))}, "goldens": [npy("y", [1.0])]}
    load = made(opaque.but(samples=[sample]))
    assert (load.golden_source, len(load.samples)) == ("user files", 1)
    assert inputs_of(load, "ids")[0].dtype == np.int32
    assert "same input" in load.warnings[0]


def test_a_warm_call_imports_nothing_heavy():
    code = """
import sys
from harness.config.catalog import load_catalog
from harness.models.sources import source
from harness.models.workload import workload
model = load_catalog(None).model("ocr_rec")
workload(model, source(model))
print({"numpy", "onnx", "onnxruntime", "PIL"} & set(sys.modules))
"""
    made(load_catalog(None).model("ocr_rec"))
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("kind", "value", "complaint"),
    [
        ("int32", np.int64([1, 2**31]), "holds 2147483648, which does not fit int32"),
        ("uint8", np.uint16([1, 256]), "holds 256, which does not fit uint8"),
        ("float", np.float64([1, 1e39]), r"holds 1e\+39, which does not fit float32"),
        ("float16", np.float32([1, 7e4]), "holds 70000.0, which does not fit float16"),
    ],
)
def test_a_value_that_does_not_fit_its_input_is_refused(tiny, npy, kind, value, complaint):
    graph = f"({kind}[2] x) => ({kind}[2] y) {{ y = Identity(x) }}"
    with pytest.raises(UsageError, match=rf"x\.npy.*{complaint}"):
        made(tiny(graph, samples=[npy("x", value)]))
    assert inputs_of(made(tiny(graph, samples=[npy("x", value[:1].repeat(2))])))[0][1] == 1


@pytest.mark.parametrize("golden", [[0.5, 1], [2**31, 1]])
def test_a_golden_that_does_not_fit_its_output_is_refused(tiny, npy, golden):
    sample = {"input": npy("x", np.int32([1, 1])), "goldens": [npy("y", golden)]}
    with pytest.raises(UsageError, match="does not fit int32"):
        made(tiny("(int32[2] x) => (int32[2] y) { y = Neg(x) }", samples=[sample]))


# Like a voice detector: it takes one rate, and a state whose batch is its second axis.
STREAMING = """(float[b, n] x, float[2, b, 4] state, int64 sr)
    => (float[b, n] y, float[2, b, 4] next)
    <int64 rate = {16000}, int64 half = {8000}, float[1] gains = {2}> {
    off = Sub(sr, rate)
    index = Div(off, half)
    gain = Gather(gains, index)
    y = Mul(x, gain)
    level = ReduceMean<axes = [1]>(y)
    rows = Shape<end = 1>(x)
    ends = Constant<value_ints = [2, 4]>()
    two, four = Split(ends)
    to = Concat<axis = 0>(two, rows, four)
    same = Reshape(state, to)
    next = Add(same, level)
}"""


def test_a_rejection_names_the_input_that_is_the_trouble(tiny):
    with pytest.raises(UsageError, match=r'"sr" holds one number.*--input-value sr=NUMBER'):
        made(tiny(STREAMING))
    graph = """(float[400] x, float[400] p) => (float[400] y) <float one = {1}, float ten = {10}> {
        wide = Mul(p, ten)
        inside = Div(one, wide)
        angle = Asin(inside)
        y = Add(x, angle)
    }"""
    with pytest.raises(UsageError, match='The values of "p" are the trouble, since it takes 1'):
        made(tiny(graph))


def test_an_input_takes_a_value_or_a_range_and_a_state_gets_its_batch(tiny, npy):
    model = tiny(STREAMING, values={"sr": 16000, "state": "3..4"})
    load = made(model, vary_shapes=True)
    assert {x.item() for x in inputs_of(load, "sr")} == {16000}
    states = inputs_of(load, "state")
    assert states[0].shape == (2, 1, 4)
    assert [x.shape[1] for x in states] == [len(x) for x in inputs_of(load)] != [1] * len(states)
    assert all(3 <= x.min() < x.max() <= 4 for x in states)
    own = made(model.but(samples=[npy("x", np.ones((1, 5)))]))
    assert goldens_of(own)[0][0].tolist() == [[2] * 5]


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"rate": 1}, 'unknown input "rate"'),
        ({"sr": 0.5}, 'the value of "sr" holds 0.5, which does not fit int64'),
        ({"sr": [1, 2]}, r"has 2 numbers, which do not fill sr=\(\)"),
    ],
)
def test_a_wrong_value_is_a_usage_error(tiny, values, complaint):
    with pytest.raises(UsageError, match=complaint):
        made(tiny(STREAMING, values=values))


def test_a_long_line_widens_the_input_unless_a_shape_is_fixed(tmp_path):
    image, text = drawing.line(np.random.default_rng(1), 48, 896, 40)
    image.save(tmp_path / "long.png")
    image.resize((900, 48)).save(tmp_path / "longer.png")
    model = load_catalog(None).model("ocr_rec").but(samples=[tmp_path])
    load = made(model)
    assert [x.shape[-1] for x in inputs_of(load)] == [896, 960]
    assert readings(model, load, goldens_of(load))[0].got == text
    for fixed in ({"shapes": {"x": (1, 3, 48, 320)}}, {"fixed_shapes": True}):
        assert inputs_of(made(model, **fixed))[0].shape == (1, 3, 48, 320)


def test_the_digest_follows_the_content_and_not_the_names(tiny, npy, tmp_path):
    def digest(x=1.0, y=2.0, label="a", names="a\nb", stem="x", **entry):
        (tmp_path / "names.txt").write_text(names)
        sample = {"input": npy(stem, [[x]]), "goldens": [npy("y", [y])], "label": label}
        return made(tiny(samples=[sample], labels=tmp_path / "names.txt", **entry)).sha256

    changes = [{"x": 3.0}, {"y": 3.0}, {"label": "b"}, {"names": "b\na"}, {"pixels": {"bgr": True}}]
    assert len({digest(), *(digest(**each) for each in changes)}) == 1 + len(changes)
    assert digest(stem="renamed", description="reworded") == digest()


def test_an_edited_dictionary_beside_the_model_is_not_served_from_the_cache(tiny, tmp_path):
    for letter in "ab":
        (tmp_path / "inference.yml").write_text(f"PostProcess: {{character_dict: [{letter}]}}")
        assert names_of(made(tiny(task="text"))) == ["", letter, " "]


@pytest.mark.parametrize(
    ("body", "edges"),
    [
        (
            "y = Neg(x)",
            dict.fromkeys(["blank", "saturated", "flat"], (1, 16)) | {"smallest": (1, 1)},
        ),
        ("y = Reciprocal(x)", {"saturated": (1, 16), "flat": (1, 16), "smallest": (1, 1)}),
        ("y = Hardmax(x)", {"smallest": (1, 1)}),  # a flat input is all ties
    ],
)
def test_edge_inputs_are_added_where_their_answer_is_sure(tiny, body, edges):
    model = tiny(f"(float[1, n] x) => (float[1, n] y) {{ {body} }}")
    load = made(model, vary_shapes=True, edge_inputs=True)
    found = zip(load.samples, inputs_of(load), strict=True)
    assert {sample.name: x.shape for sample, x in found if sample.is_edge} == edges
