from contextlib import contextmanager

import numpy as np
import onnx
import pytest

from harness.analysis.tasks import accuracy
from harness.config.catalog import load_catalog
from harness.core.errors import LabError
from harness.core.model import Model
from harness.models import workload as workloads
from harness.models.references import references_for
from harness.models.references.base import Cost, Reference, RejectedError
from harness.models.sources import source
from tests import ppocr
from tests.models.shipped import shipped_nb
from tests.tiny_models import onnx_file


def made(model, export=None, **options):
    return workloads.workload(model, source(model, export), **options)


def arrays(load):
    return [
        (np.load(sample.inputs["x"]), [np.load(path) for path in sample.goldens])
        for sample in load.samples
    ]


@pytest.fixture
def tiny(tmp_path):
    def make(graph, opset=17, **weights):
        path = onnx_file(tmp_path, graph)
        model = onnx.load(path)
        model.opset_import[0].version = opset
        for name, value in weights.items():
            model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), name))
        onnx.save(model, path)
        return Model(name="tiny", exports={"default": path})

    return make


class StandIn(Reference):
    """Multiplies by its factor, or raises it. One named `shared` has the kernels under test."""

    def __init__(self, name, factor):
        self.name, self.factor = f"{name}*{factor!r}", factor
        self.shares_kernels_with = ("tested",) * (name == "shared")
        self.cost = Cost.LAST_RESORT if name == "last" else Cost.QUICK

    @contextmanager
    def load(self, source):
        if isinstance(self.factor, Exception):
            raise self.factor
        yield lambda feed: [feed["x"] * np.float32(self.factor)]


UNASKED, CANNOT = AssertionError("it was asked"), RejectedError("no such operator")


@pytest.mark.parametrize(
    ("factors", "kind", "factor", "warning"),
    [
        ({"a": 2, "b": 2, "c": UNASKED}, "independent", 2, None),
        ({"a": 3, "b": 2, "c": 2}, "independent", 2, None),
        ({"a": 2, "b": 3, "last": 2}, "independent", 2, None),
        ({"shared": 2.00001, "a": CANNOT, "b": 2}, "independent", 2, None),
        ({"a": 2, "b": CANNOT, "last": UNASKED}, "independent", 2, None),
        ({"a": 2, "b": LabError("offline")}, "independent", 2, None),
        ({"a": 2, "b": 3}, "none", None, r"a*2 and b*3 disagree"),
        ({"shared": 2, "a": 3, "b": 4}, "none", None, "no third decides"),
        ({"shared": 2, "a": CANNOT}, "self", 2, "no such operator"),
        ({"a": CANNOT}, "none", None, "no such operator"),
    ],
)
def test_two_references_must_agree(tiny, monkeypatch, factors, kind, factor, warning):
    references = [StandIn(*each) for each in factors.items()]
    monkeypatch.setattr(workloads, "references_for", lambda _: references)
    load = made(tiny("(float[4] x) => (float[4] y) { y = Add(x, x) }"), under_test="tested")
    x, goldens = arrays(load)[0]
    assert load.golden_kind == kind
    np.testing.assert_array_equal(goldens, [x * factor] if factor else [])
    assert [warning in each for each in load.warnings] == [True] * bool(warning)


def test_an_operator_that_the_interpreter_lacks_still_has_an_independent_golden(tiny):
    load = made(tiny("(float[4] x) => (float[4] y) { y = Sinh(x) }"), under_test="onnxruntime")
    assert (load.golden_kind, load.golden_source.partition("@")[0]) == (
        "independent",
        "onnx.reference",
    )
    x, (y,) = arrays(load)[0]
    np.testing.assert_allclose(y, np.sinh(x), 1e-6)


def test_an_old_opset_does_not_set_the_references_against_each_other(tiny):
    graph = """(float[2, 3, 4] x) => (float[2, 3, 4] y) {
        normal = BatchNormalization(x, one, one, one, one)
        spread = Softmax<axis = 1>(normal)
        y = Sinh(spread)
    }"""
    load = made(tiny(graph, 11, one=np.ones(3, "f")))
    assert "confirmed by onnx.reference" in load.golden_source


def test_a_tight_tolerance_does_not_lose_the_golden():
    model = load_catalog(None).model("ocr_rec").but(tolerance={"absolute": 0, "relative": 0})
    assert made(model).golden_kind == "independent"


def test_a_paddle_model_is_run_by_paddlepaddle_too():
    load = made(load_catalog(None).model(str(ppocr.paddle_folder("cls"))))
    assert load.golden_source == "reference, confirmed by paddlepaddle@2.6.2"


def test_a_shipped_artifact_is_judged_against_its_source(tiny):
    model = tiny("(float[1, n] x) => (float[1, n] y) { y = Add(x, x) }")
    both = model.but(exports={"shipped": shipped_nb(model), **model.exports})
    load = made(both, "shipped")
    x, (y,) = arrays(load)[0]
    assert load.golden_kind == "independent"
    np.testing.assert_array_equal(y, 2 * x)


def test_each_format_that_the_converter_reads_has_two_references():
    assert all(len(references_for(each)) > 1 for each in ("onnx", "pdmodel", "paddle-json"))


QDQ = """(float[16, 64] x) => (float[16, 32] y) {
    q = QuantizeLinear(x, step, middle)
    d = DequantizeLinear(q, step, middle)
    filters = DequantizeLinear(w, fine)
    sums = MatMul(d, filters)
    rounded = QuantizeLinear(sums, coarse, middle)
    y = DequantizeLinear(rounded, coarse, middle)
}"""
SCALES = {"step": np.float32(1 / 32), "fine": np.float32(0.01), "coarse": np.float32(0.2)}
WEIGHTS = np.random.default_rng(0).integers(-127, 128, (64, 32), np.int8)


def integer_kernel(x, bound, nudge=0):
    """As x86 without VNNI, which adds products in pairs, up to a bound."""
    q = np.clip(np.rint(x * 32) + 128, 0, 255)
    pairs = (q[:, :, None] * WEIGHTS).reshape(16, 32, 2, 32).sum(2).clip(-bound, bound)
    sums = (pairs.sum(1) - 128 * WEIGHTS.sum(0, dtype=int)) / 32 * 0.01
    return (np.rint(sums / 0.2 + nudge).clip(-128, 127) * 0.2).astype("f")


@pytest.mark.parametrize(
    ("kernel", "quantised", "complaint"),
    [
        ({"bound": np.inf}, {}, ""),
        ({"bound": np.inf, "nudge": 0.2}, {}, ""),
        ({"bound": 32767}, {}, "rounding in this model explains at most"),
        ({"bound": 32767}, {"error": 0.5}, ""),
        ({"bound": np.inf, "nudge": 0.2}, {"error": 0.001}, "0.1% is allowed"),
    ],
)
def test_a_quantised_file_may_round_otherwise_but_not_saturate(tiny, kernel, quantised, complaint):
    model = tiny(QDQ, w=WEIGHTS, middle=np.uint8(128), **SCALES).but(quantised=quantised)
    load = made(model, under_test="onnxruntime")
    assert (load.precision, load.golden_kind) == ("int8", "independent")
    measured = accuracy(model, load, [[integer_kernel(x, **kernel)] for x, _ in arrays(load)])
    assert complaint in measured.reason
    assert measured.passed == (not complaint)


def test_the_reference_for_an_integer_product_does_not_saturate(tiny):
    graph = "(uint8[16, 64] x) => (int32[16, 32] y) { y = MatMulInteger(x, w) }"
    load = made(tiny(graph, w=WEIGHTS).but(values={"x": "0..255"}))
    x, (y,) = arrays(load)[0]
    assert load.golden_source.startswith("onnxruntime@")
    np.testing.assert_array_equal(y, x.astype(int) @ WEIGHTS)


def test_a_quantised_model_that_takes_only_indices_has_its_rounding_measured_too(tiny):
    graph = QDQ.replace("float[16, 64] x", "int64[16] x").replace(
        "q = QuantizeLinear(x,", "rows = Gather(table, x) q = QuantizeLinear(rows,"
    )
    table = np.random.default_rng(1).standard_normal((50, 64), "f")
    model = tiny(graph, table=table, w=WEIGHTS, middle=np.uint8(128), **SCALES)
    load = made(model.but(values={"x": "0..49"}))
    for bound, passes in ((np.inf, True), (32767, False)):
        outputs = [[integer_kernel(table[x], bound, 0.2)] for x, _ in arrays(load)]
        assert accuracy(model, load, outputs).passed == passes


@pytest.mark.parametrize(("gain", "is_held"), [(1, True), (1.2, False)])
def test_the_users_goldens_are_held_to_rounding_if_they_are_the_files_own(
    tiny, tmp_path, gain, is_held
):
    samples = []
    for n, x in enumerate(np.random.default_rng(1).standard_normal((2, 16, 64), "f")):
        np.save(tmp_path / f"x{n}", x)
        np.save(tmp_path / f"y{n}", gain * integer_kernel(x, np.inf))
        samples.append({"input": tmp_path / f"x{n}.npy", "goldens": [tmp_path / f"y{n}.npy"]})
    model = tiny(QDQ, w=WEIGHTS, middle=np.uint8(128), **SCALES).but(samples=samples)
    assert bool(made(model).rounding) == is_held
