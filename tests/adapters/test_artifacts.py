"""Which file a build gets, and what is refused before it runs."""

import onnx
import pytest

from harness.adapters.artifacts import check_precision, converted, default_build, source_for, vetted
from harness.adapters.base import Conversion
from harness.adapters.registry import resolve
from harness.core.errors import NotApplicableError
from harness.core.model import Model
from tests import ppocr
from tests.adapters.running import doubling_model

X86 = Conversion(abi="x86_64")


def native(folder, manifest):
    (folder / "dist").mkdir()
    (folder / "dist" / "worker").touch()
    (folder / "dist" / "build.yaml").write_text(manifest)
    return resolve(f"native:{folder / 'dist'}")


def artifact(build, path, conversion=X86):
    source = source_for(Model(name="m", exports={"only": path}), None, build, build)
    return vetted(converted(source, conversion, build), build.build, conversion)


def paddlelite_file(abi="x86_64", place="cpu"):
    conversion = Conversion(abi=abi, place=place)
    return artifact(resolve("paddlelite@2.12"), ppocr.paddle_folder("det"), conversion).path


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("formats", "chosen"), [("onnx", "onnx"), ("pdmodel", "paddle"), ("artifact", "shipped")]
)
def test_a_native_build_gets_the_export_that_its_formats_name(tmp_path, formats, chosen, order):
    exports = {
        "onnx": doubling_model(tmp_path),
        "paddle": ppocr.paddle_folder("det"),
        "shipped": paddlelite_file(),
    }
    model = Model(name="m", exports=dict(list(exports.items())[::order]))
    build = native(tmp_path, f"formats: [{formats}]")
    assert source_for(model, None, build, build).export == chosen


def test_a_damaged_export_is_not_passed_over_for_a_sound_one(tmp_path):
    (tmp_path / "shipped.nb").write_text("<html>")
    exports = {"shipped": tmp_path / "shipped.nb", "paddle": ppocr.paddle_folder("det")}
    build = resolve("paddlelite@2.12")
    assert source_for(Model(name="m", exports=exports), None, build, build).export == "shipped"


@pytest.mark.parametrize(
    ("made_for", "asked", "cure"),
    [
        ({"abi": "arm64-v8a"}, X86, "converted for arm, and the device is x86_64.*targets=x86"),
        ({}, Conversion(abi="armeabi-v7a"), "converted for x86.*targets=arm"),
        ({}, X86.but(place="opencl"), "no OpenCL kernels"),
        ({"abi": "arm64-v8a", "place": "opencl"}, Conversion(abi="arm64-v8a"), "--place opencl"),
    ],
)
def test_a_paddlelite_file_for_other_hardware_is_not_run(made_for, asked, cure):
    with pytest.raises(NotApplicableError, match=cure):
        artifact(resolve("paddlelite@2.12"), paddlelite_file(**made_for), asked)


@pytest.mark.parametrize(("version", "warnings"), [("", 0), ("version: '2.10'", 1)])
def test_a_build_with_no_version_mismatches_no_converter(tmp_path, version, warnings):
    build = native(tmp_path, f"runtime: paddlelite\n{version}")
    assert len(artifact(build, paddlelite_file()).warnings) == warnings


@pytest.mark.parametrize(
    ("spec", "precision", "words"),
    [
        ("onnxruntime", "int8", "loads models unconverted"),
        ("intree@0.1", "int8-weights", "has no int8-weights, only fp32"),
        ("paddlelite@2.12", "int8", "only fp32, int8-weights, int16-weights"),
    ],
)
def test_a_precision_that_cannot_be_made_is_known_at_once(tmp_path, spec, precision, words):
    exports = {"onnx": doubling_model(tmp_path), "paddle": ppocr.paddle_folder("det")}
    build = resolve(spec)
    source = source_for(Model(name="m", exports=exports), None, build, build)
    with pytest.raises(NotApplicableError, match=words):
        check_precision(build, source, precision)


def test_a_file_that_has_the_precision_needs_no_converter_that_makes_it(tmp_path):
    text = """<ir_version: 8, opset_import: ["" : 13]> g (float[2] x) => (float[2] y)
        <float s = {0.1}> { q = QuantizeLinear(x, s)  y = DequantizeLinear(q, s) }"""
    onnx.save(onnx.parser.parse_model(text), path := tmp_path / "m.onnx")
    made = artifact(resolve("onnxruntime"), path, X86.but(precision="int8"))
    assert (made.path, made.precision) == (path, "int8")


def test_a_format_picks_its_runtime(tmp_path):
    files = (doubling_model(tmp_path), paddlelite_file())
    specs = [default_build(Model(name="m", exports={"only": path})) for path in files]
    assert [resolve(spec).build.spec for spec in specs] == ["intree", "paddlelite@2.12"]
