"""Each back end under load: on the makers' Linux libraries, or else on a stand-in."""

import numpy as np
import pytest

from harness.adapters.base import Conversion
from harness.adapters.registry import resolve
from harness.campaigns.session import Settings
from harness.campaigns.stress import stress
from harness.campaigns.target import Target
from harness.core.digest import file_digest
from harness.core.model import Source
from tests import ppocr
from tests.adapters.library.libraries import archive, in_wheel, own_onnxruntime, stand_in
from tests.adapters.running import kinds, passed_checked, run
from tests.flatbuffer_models import ADD, MUL, Tflite, flatbuffer, toy_tflite
from tests.tiny_models import onnx_file

# The last before LiteRtCreateModelFromFile took an environment, and one with the older options.
LITERT = ["litert", "litert@2.1.5", "litert@2.1.0"]
MIXED = """(float[1, n] x, int64[2] k) => (float[1, n] y, int64[2] twice, bool[1, n] positive)
<float zero = {0.0}> { y = Add(x, x)  twice = Add(k, k)  positive = Greater(x, zero) }"""


def independently_right(results):
    return all(passed_checked(each) and each.golden_kind == "independent" for each in results)


@pytest.mark.parametrize("release", [None, "onnxruntime@1.20.1"])
def test_onnx_runtime_takes_every_type_and_shape_on_any_thread(tmp_path, release):
    library = in_wheel(release, "capi/libonnxruntime.so*") if release else own_onnxruntime()
    model, scenarios = onnx_file(tmp_path, MIXED), ("shapes", "shared", "churn")
    results = run(tmp_path, f"library:{library}", model=model, scenarios=scenarios)
    assert independently_right(results)
    assert results[0].build.version == library.name.removeprefix("libonnxruntime.so.")


def test_one_lane_loads_while_another_unloads_onnx_runtimes_last_session(tmp_path):
    build = f"library:{own_onnxruntime()}"
    assert independently_right(run(tmp_path, build, scenarios=["churn"], duration=0.4))


@pytest.mark.parametrize("place", ["nnapi", "qnn"])
def test_a_provider_that_the_library_lacks_is_a_fall_back(tmp_path, place):
    [result] = run(tmp_path, f"library:{own_onnxruntime()}", place=place)
    assert (result.status, kinds(result)) == ("fail", {"place-fallback"})


def crossed_tflite(path):
    """Two inputs and two outputs, which its signature lists in the other order."""
    graph = Tflite()
    z, a, y, b = (graph.tensor(name, (1, 4), open_axes=[1]) for name in "zayb")
    graph.operator(MUL, [z, graph.constant(np.float32([2]))], y)
    graph.operator(ADD, [a, graph.constant(np.float32([1]))], b)
    ports = [
        [{0: name, 1: np.uint32(at)} for name, at in each]
        for each in ([("a", a), ("z", z)], [("b", b), ("y", y)])
    ]
    subgraph = {0: graph._tensors, 1: np.int32([z, a]), 2: np.int32([y, b]), 3: graph._operators}
    signature = {0: ports[0], 1: ports[1], 2: "serving_default"}
    root = {4: graph._buffers, 0: np.uint32(3), 1: graph._codes, 2: [subgraph], 7: [signature]}
    path.write_bytes(flatbuffer(root, b"TFL3"))
    return path


@pytest.mark.parametrize("release", LITERT)
def test_litert_keeps_the_files_order_as_shapes_change_and_takes_its_threads(tmp_path, release):
    build, model = f"library:{in_wheel(release, 'libLiteRt.so')}", tmp_path / "crossed.tflite"
    scenarios = ("shapes", "steady")
    results = run(
        tmp_path, build, model=crossed_tflite(model), scenarios=scenarios, threads=3, duration=0.4
    )
    assert independently_right(results)
    assert max(each.threads or 0 for each in results[1].metrics.timeline) >= 2 * 3


def test_aars_run_on_a_phone_that_has_no_python(tmp_path, lab):
    for library, model in [
        (own_onnxruntime(), onnx_file(tmp_path)),
        (in_wheel("litert", "libLiteRt.so"), toy_tflite(tmp_path / "toy.tflite")),
    ]:
        name = f"jni/x86_64/{library.name.partition('.')[0]}.so"
        aar = archive(tmp_path / f"{model.stem}.aar", {name: library, "classes.jar": b""})
        assert independently_right(run(tmp_path, f"library:{aar}", model=model, device="pixel8"))


def test_a_model_in_an_apks_assets_runs_on_the_apks_stand_in_for_tflite(cli, tmp_path):
    members = {
        "lib/x86_64/libtensorflowlite_jni.so": stand_in("tflite"),
        "assets/models/toy.tflite": toy_tflite(tmp_path / "built.tflite", open_axes=[1]),
    }
    archive(tmp_path / "app.apk", members)
    for model in ("toy.tflite", "app.apk/assets/models/toy.tflite"):
        build = ("--build", "library:app.apk", "--scenario", "shapes", "--duration", "0.1")
        done = cli("stress", "--device", "local", "--model", model, *build)
        assert done.returncode == 0, done.stdout + done.stderr


def with_goldens(folder, build, model, shapes, scenarios=("steady",), **target):
    """A stand-in ignores its model, so the goldens are files."""
    samples = []
    for index, shape in enumerate(shapes):
        x = np.random.default_rng(index).random(shape, np.float32)
        np.save(folder / f"x{index}.npy", x)
        np.save(folder / f"y{index}.npy", 2 * x + 1)
        samples.append(f"{{input: x{index}.npy, goldens: [y{index}.npy]}}")
    entry = f"source: {model}, samples: [{', '.join(samples)}], tolerance: {{relative: 1.0e-6}}"
    (folder / "catalog.yaml").write_text(f"models: {{toy: {{{entry}}}}}")
    settings = Settings(catalog=folder / "catalog.yaml", out=folder / "run")
    target = Target(device=["local"], model="toy", build=f"library:{build}", **target)
    return stress(target, settings, scenarios=scenarios, duration=0, lanes=2).results


@pytest.fixture
def param(tmp_path):
    (tmp_path / "toy.ncnn.bin").write_bytes(bytes(4))
    path = tmp_path / "toy.ncnn.param"
    path.write_text("7767517\n2 2\nInput in0 0 1 in0\nReLU relu 1 1 in0 out0\n")
    return path


@pytest.mark.parametrize("shape", [(1, 3, 3, 5), (1, 2, 3, 1, 3), (3, 5), (1, 7)])
def test_a_stand_in_for_ncnn_gets_padded_channels_and_computes_in_float32(tmp_path, param, shape):
    results = with_goldens(tmp_path, stand_in("ncnn"), param, [shape] * 2, ("shared",))
    assert independently_right(results)


def test_a_stand_in_for_ncnn_that_rounds_to_float16_on_the_cpu_place_is_caught(tmp_path, param):
    [result] = with_goldens(tmp_path, stand_in("ncnn", "-DWITHOUT_SWITCHES"), param, [(1, 64)])
    assert kinds(result) == {"wrong-output"}


def test_a_stand_in_for_paddle_lites_jni_library_runs_with_no_java(tmp_path):
    model = ppocr.paddle_folder("cls") / "inference.pdmodel"
    params = model.with_suffix(".pdiparams")
    source = Source(
        export="paddle", format="pdmodel", path=model, params=params, sha256=file_digest(model)
    )
    converted = resolve("paddlelite@2.12").convert(source, Conversion(abi="x86_64")).path
    shapes, scenarios = [(1, 3, 8, 16)] * 2, ("steady", "churn")
    results = with_goldens(tmp_path, stand_in("paddlelite"), converted, shapes, scenarios)
    assert independently_right(results)
