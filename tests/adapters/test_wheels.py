"""The runtimes that come as wheels, and their converters. `benchmarks.runtimes` checks onnx2tf."""

import json
import os
import subprocess
from inspect import getfile

import numpy as np
import pytest

from harness.adapters.registry import resolve
from harness.campaigns.session import Settings
from harness.campaigns.stress import stress
from harness.campaigns.target import Target
from harness.core.errors import UsageError
from harness.formats import inspect_file
from tests.adapters.running import kinds, passed_checked
from tests.flatbuffer_models import CONV_2D, CUSTOM, MUL, Tflite, toy_pte, toy_tflite
from tests.mediapipe import face_detector
from tests.tiny_models import onnx_file

WEIGHTS = np.random.default_rng(0).normal(size=(4, 3, 3, 3)).round(2).astype("float32")
_W = f"float[4, 3, 3, 3] w = {{{','.join(map(str, WEIGHTS.ravel()))}}}"

# Two inputs and two outputs, in an order that is not their names'.
TWO = f"""
(float[1, 3, H, W] picture, float[1, 4] bias) => (float[1, 4, H, W] zmap, float[1, 4] apool)
<{_W}> {{
    features = Conv<pads = [1, 1, 1, 1]>(picture, w)
    zmap = Relu(features)
    pooled = GlobalAveragePool(features)
    flat = Flatten(pooled)
    apool = Add(flat, bias)
}}
"""
# Only their values tell its outputs apart, and which of their axes is which.
ALIKE = f"""
(float[1, 3, 4, 4] picture) => (float[1, 4, 4, 4] plain, float[1, 4, 4, 4] squared) <{_W}> {{
    plain = Conv<pads = [1, 1, 1, 1]>(picture, w)
    squared = Mul(plain, plain)
}}
"""


@pytest.fixture
def run(tmp_path):
    """Gives the results of a few inferences of a catalog's entry."""

    def results(build, entry, scenarios=("steady",), **target):
        (tmp_path / "catalog.yaml").write_text(f"models: {{m: {entry}}}")
        settings = Settings(out=tmp_path / "run", catalog=tmp_path / "catalog.yaml")
        target = Target(device=["local"], model="m", build=build, **target)
        lanes = 2 if "shared" in scenarios else 1
        return stress(target, settings, scenarios=scenarios, duration=0, lanes=lanes).results

    return results


@pytest.fixture
def two(tmp_path):
    (tmp_path / "model").mkdir()
    onnx_file(tmp_path / "model", TWO)
    return "{source: model/tiny.onnx, shapes: {picture: [1, 3, 8, 10]}}"


def channels_last(path, weights=WEIGHTS, *, outputs=2):
    """`ALIKE` as TensorFlow converts it: with names of its own, and the outputs swapped."""
    graph = Tflite()
    picture = graph.tensor("serving_default_inputs_0:0", (1, 4, 4, 3))
    squared, plain = (graph.tensor(f"PartitionedCall:{n}", (1, 4, 4, 4)) for n in range(2))
    constants = [graph.constant(it) for it in (weights.transpose(0, 2, 3, 1), np.zeros(4, "f"))]
    graph.operator(CONV_2D, [picture, *constants], plain)
    graph.operator(MUL, [plain, plain], squared)
    return graph.save(path, [picture], [squared, plain][:outputs])


@pytest.mark.parametrize(
    ("build", "converter", "scenarios", "inputs"),
    [
        ("mnn", None, ["shapes"], "picture float32[1,3,?,?] bias float32[1,4]"),
        ("ncnn", None, ["shared"], "in0 float32 in1 float32"),
        ("openvino", None, ["clones"], "picture float32[1,3,?,?] bias float32[1,4]"),
        ("onnxruntime", "ort", ["steady"], "picture float32[1,3,?,?] bias float32[1,4]"),
    ],
)
def test_a_converted_model_is_judged_against_its_source(
    run, two, tmp_path, build, converter, scenarios, inputs
):
    before = (tmp_path / "model/tiny.onnx").read_bytes()
    (result,) = run(build, two, scenarios, converter=converter)
    assert passed_checked(result) and result.golden_kind == "independent"
    assert " ".join(map(str, inspect_file(result.artifact.path).inputs)) == inputs
    assert [each.name for each in (tmp_path / "model").iterdir()] == ["tiny.onnx"]
    assert (tmp_path / "model/tiny.onnx").read_bytes() == before


def test_a_file_for_fixed_shapes_is_not_run_at_others_unless_asked(run, two, in_process, tmp_path):
    (fixed,) = run("ncnn", two, ["shapes"])
    assert passed_checked(fixed) and "shapes were not varied" in str(fixed.warnings)

    axes = {"model": "m", "runtime": "ncnn", "flags": "inputshape2=[1,3,8,20],[1,4]"}
    suite = {"matrix": axes, "stress": {"duration": 0, "lanes": 1, "vary_shapes": True}}
    (tmp_path / "elastic.yaml").write_text(json.dumps(suite))
    (cell,) = json.loads(in_process("matrix", "--suite", "elastic.yaml", "--json").stdout)["cases"]
    assert cell["status"] == "pass" and not cell["warnings"]

    # Shipped, the same file no longer says which shapes it was made for.
    exports = f"exports: {{shipped: {fixed.artifact.path}, onnx: model/tiny.onnx}}"
    (shipped,) = run("ncnn", two.replace("source: model/tiny.onnx", exports), ["shapes"])
    assert passed_checked(shipped) and shipped.golden_kind == "independent"
    assert "shapes were not varied" in str(shipped.warnings)


def test_the_shipped_suites_reproduce_ncnn_s_failures(in_process):
    def matrix(suite, *cells):
        flags = [word for cell in cells for word in ("--cell", f"local/ocr_rec/{cell}")]
        summary = json.loads(in_process("matrix", "--suite", suite, *flags, "--json").stdout)
        return [case["outcome"] for case in summary["cases"]], str(summary["rules"])

    outcomes, rules = matrix("fixed-shapes")
    assert outcomes == ["works", "wrong", "works"]
    assert "inputshape=[1,3,48,320] give wrong answers" in rules
    elastic = "once,converter=pnnx@20261020,flags=inputshape2=[1,3,48,640]"
    outcomes, rules = matrix("ncnn", *(f"ncnn@1.0.{it}/{elastic}" for it in (20241226, 20261020)))
    assert outcomes == ["crashed", "works"] and "ncnn@1.0.20261020" in rules


def test_mnn_s_integers_have_32_bits(run, tmp_path):
    graph = "(int64[1, 5] x) => (int64[1, 5] y, bool[1, 5] z) { y = Add(x, x) z = Less(x, y) }"
    onnx_file(tmp_path, graph)
    assert passed_checked(*run("mnn", "tiny.onnx"))


@pytest.mark.parametrize(
    "graph",
    [
        "(float[1, 8] x) => (int64[2, N] y, float[1, 8] a) { a = Relu(x) y = NonZero(a) }",
        """(float[1, 4] x) => (float[1, 4] y) <float zero = {0}> {
            sum = ReduceSum<keepdims = 0>(x)
            positive = Greater(sum, zero)
            y = If(positive) <
                then_branch = a() => (float[1, 4] p) { p = Add(x, x) },
                else_branch = b() => (float[1, 4] q) { q = Mul(x, x) }>
        }""",
    ],
    ids=["a shape from values", "control flow"],
)
def test_mnn_is_not_blamed_for_what_only_its_modules_run(run, tmp_path, graph):
    onnx_file(tmp_path, graph)
    assert passed_checked(*run("mnn", "tiny.onnx"))


def test_a_model_with_no_batch_axis_reaches_ncnn_whole(run, tmp_path):
    onnx_file(
        tmp_path, "(float[1, 3, 5] x) => (float[5, 1, 3] y) { y = Transpose<perm=[2,0,1]>(x) }"
    )
    assert passed_checked(*run("ncnn", "tiny.onnx"))


@pytest.mark.parametrize(
    ("changes", "found"),
    [
        ({}, set()),
        ({"weights": WEIGHTS.transpose(0, 1, 3, 2)}, {"wrong-output"}),
        ({"outputs": 1}, {"wrong-output"}),
    ],
)
def test_a_shipped_tflite_is_judged_against_its_source(run, tmp_path, changes, found):
    onnx_file(tmp_path, ALIKE)
    channels_last(tmp_path / "m.tflite", **changes)
    (result,) = run("litert", "{exports: {shipped: m.tflite, onnx: tiny.onnx}}")
    assert kinds(result) == found and result.golden_kind == "independent"
    assert result.status == ("fail" if found else "pass")


@pytest.mark.parametrize(("weight", "status"), [(2, "pass"), (-2, "fail")])
def test_a_tflite_of_integers_is_judged_against_its_source_of_floats(run, tmp_path, weight, status):
    onnx_file(tmp_path, "(float[1, 64] x) => (float[1, 64] y) { y = Add(x, x) }")
    graph = Tflite()
    x = graph.tensor("x", (1, 64), "int8", step=1 / 32, zero=-5)
    y = graph.tensor("y", (1, 64), "int8", step=1 / 16, zero=9)
    graph.operator(MUL, [x, graph.constant(np.int8([weight]), step=1)], y)
    graph.save(tmp_path / "m.tflite", [x], [y])
    (result,) = run("litert", "{exports: {shipped: m.tflite, onnx: tiny.onnx}}")
    assert (result.status, result.golden_kind) == (status, "independent")


def test_labels_are_counted_through_a_converter_s_layout(run, tmp_path):
    graph = "(float[1, N] x) => (float[1, N] y) { y = Add(x, x) }"
    onnx_file(tmp_path, graph)
    for label in range(3):
        np.save(tmp_path / f"{label}.npy", np.eye(4, dtype="float32")[label : label + 1])
    samples = [{"input": f"{label}.npy", "label": str(label)} for label in range(3)]
    entry = {"source": "tiny.onnx", "task": "classification", "samples": samples}
    (counted,) = run("ncnn", json.dumps(entry), ["accuracy"])
    assert (counted.status, counted.labelled.score) == ("pass", 1)

    np.save(tmp_path / "2.npy", np.eye(6, dtype="float32")[2:3])
    (partial,) = run("ncnn", json.dumps(entry), ["accuracy"])
    assert partial.status == "skip" and "another shape" in partial.reason


def test_mediapipe_s_face_detector_is_judged_by_litert_s_reference_kernels(run):
    (result,) = run("litert", face_detector(), place="xnnpack")
    assert passed_checked(result) and result.golden_kind == "independent"
    assert "litert-reference" in result.golden_source and result.place_ran == "xnnpack"


def test_a_delegate_that_takes_no_operator_is_a_fall_back(run, tmp_path):
    graph = Tflite()
    x, y = (graph.tensor(name, (1, 4), "int32") for name in "xy")
    graph.operator(MUL, [x, x], y)
    (result,) = run("litert", graph.save(tmp_path / "m.tflite", [x], [y]), place="xnnpack")
    assert "place-fallback" in kinds(result) and result.place_ran == "builtin"


def test_a_pte_runs_and_what_executorch_forbids_is_skipped(run, tmp_path):
    x = np.linspace(-2, 2, 16, dtype="float32")[None]
    np.save(tmp_path / "x.npy", x), np.save(tmp_path / "y.npy", x * x)
    toy_pte(tmp_path / "m.pte")
    entry = "{source: m.pte, samples: [{input: x.npy, goldens: [y.npy]}]}"
    steady, shared = run("executorch", entry, ["steady", "shared"])
    assert passed_checked(steady) and steady.golden_kind == "independent"
    assert shared.status == "skip"


def test_a_runtime_says_what_it_lacks(tmp_path):
    graph = Tflite()
    x, y = (graph.tensor(name, (1, 4)) for name in "xy")
    graph.operator(CUSTOM, [x], y, "Landmarks")
    odd, plain = graph.save(tmp_path / "odd.tflite", [x], [y]), toy_tflite(tmp_path / "m.tflite")
    litert, ncnn = resolve("litert"), resolve("ncnn")
    assert "Landmarks" in litert.lacks(odd, inspect_file(odd))[0]
    assert litert.lacks(plain, inspect_file(plain)) == []
    assert ncnn.lacks(plain, inspect_file(plain)) == ["a reader for the format tflite"]


def test_openvino_s_telemetry_is_never_imported(tmp_path):
    openvino = resolve("openvino")
    backend = getfile(type(openvino)).replace("adapter.py", "backend.py")
    script = "import runpy, sys; runpy.run_path(sys.argv[1]); print(*sys.modules)"
    env = {**os.environ, "HOME": str(tmp_path), "CI": "true"}  # should the test ever fail
    argv = [openvino.package.python, "-I", "-c", script, backend]
    modules = subprocess.check_output(argv, env=env, text=True).split()
    assert "openvino.tools.ovc" in modules
    assert not [name for name in modules if name.startswith("openvino_telemetry.")]


@pytest.mark.parametrize(
    ("spec", "version", "beside"),
    [
        ("ncnn@20241226", "1.0.20241226", ("numpy",)),
        ("MNN@v3.6", "3.6.0", ()),
        ("litert@1.0.1", "1.0.1", ("numpy<2",)),
        ("executorch@1.4.1", "1.4.1", ("torch==2.13.*",)),
        ("openvino@2099.1.0", "2099.1.0", ()),
    ],
)
def test_a_release_is_named_as_its_makers_do(spec, version, beside):
    package = resolve(spec).package
    assert (package.version, package.beside) == (version, beside)


def test_a_release_that_is_too_old_is_refused_before_any_download():
    with pytest.raises(UsageError, match=r"cannot use mnn@2\.9\. Name 3\.0\.0 or a later"):
        resolve("mnn@2.9")
