import sys

import numpy as np
import pytest

from harness.adapters.registry import resolve
from harness.core.errors import UsageError
from tests.adapters.running import doubling_model, kinds, passed_checked, run
from tests.flatbuffer_models import toy_tflite

# The doubling model, as a program that takes raw tensors.
TOOL = """\
import array, os, signal, sys
_, flaw, model, source, target = sys.argv
assert os.path.getsize(model.removeprefix("it's $HOME="))
values = array.array("f", open(source, "rb").read())
if flaw == "crash": os.kill(os.getpid(), signal.SIGSEGV)
if flaw == "refuse": sys.exit("no such luck")
doubled = array.array("f", [value * (3 if flaw == "wrong" else 2) for value in values])
open(target, "wb").write(doubled[: 5 if flaw == "short" else 6])
print("shape [2, 3]" if flaw == "mute" else "shape [2, 3]\\ntook 1500 us")
"""
MANIFEST = """\
command: [tool, FLAW, "it's $HOME={model}", "{inputs}", "{outputs}"]
tensors: raw
latency: {pattern: 'took (\\d+)', unit: us}
"""
OUTPUTS = "outputs: {shape: 'shape (.*)'}"

# Takes the flags and prints the lines that Paddle-Lite's tool does.
BENCHMARK_BIN = """\
import sys
flags = dict(word[2:].split("=") for word in sys.argv[1:])
assert (flags["backend"], flags["input_shape"], flags["power_mode"]) == ("x86", "2,3", "3")
values = [2 * float(line) for line in open(flags["input_data_path"])]
print("output shape(NCHW): 2 3 \\nTime(unit: ms):\\ninit  = 9.000   \\navg   = 4.000   ")
"""
SAVING = """\
print(*values, sep="\\n", file=open(flags["output_data_path"].split(":")[0], "w"))
"""
OLD_BENCHMARK_BIN = """\
import sys
flags = dict(word[2:].split("=") for word in sys.argv[1:])
known = "optimized_model_path input_shape input_data_path warmup repeats power_mode threads"
assert flags.keys() == {*known.split(), "result_path"}
print("model     min = 3.00000     average = 4.00000", file=open(flags["result_path"], "a"))
"""

# A stand-in for TFLite's tool, on a model that is y = 2x + 1.
BENCHMARK_MODEL = """\
import array, sys
flags = dict(word[2:].split("=") for word in sys.argv[1:])
name, source = flags["input_layer_value_files"].split(":")
assert (flags["input_layer"], flags["input_layer_shape"]) == (name, "2,16")
values = array.array("f", open(source, "rb").read())
open(flags["output_filepath"], "wb").write(array.array("f", [2 * x + OFFSET for x in values]))
print("INFO: Inference timings in us: Init: 9, Warmup (avg): 7, Inference (avg): 4e+03")
"""


def program(path, source):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!{sys.executable} -IS\n{source}")
    return path


def tool(tmp_path, flaw="none", manifest=MANIFEST + OUTPUTS):
    folder = program(tmp_path / "my tool" / "tool", TOOL).parent
    (folder / "build.yaml").write_text(manifest.replace("FLAW", flaw))
    return f"command:{folder}"


def test_outputs_are_checked_and_the_latency_is_the_commands_own(tmp_path):
    (result,) = run(tmp_path, tool(tmp_path))
    assert passed_checked(result)
    assert result.metrics.latency.p50 == pytest.approx(1.5, rel=0.05)
    assert "memory-leak" in result.inconclusive


def test_without_outputs_the_report_says_not_checked(tmp_path):
    (result,) = run(tmp_path, tool(tmp_path, "wrong", MANIFEST))
    assert (result.status, result.metrics.checked) == ("pass", 0)
    assert "not checked" in (tmp_path / "run" / "index.html").read_text()


@pytest.mark.parametrize(("flaw", "kind"), [("wrong", "wrong-output"), ("crash", "native-crash")])
def test_a_commands_failure_is_named(tmp_path, flaw, kind):
    (result,) = run(tmp_path, tool(tmp_path, flaw))
    assert kinds(result) == {kind}


@pytest.mark.parametrize(
    ("flaw", "words"),
    [("refuse", "status 1"), ("short", "wrote no output 0"), ("mute", "printed no latency")],
)
def test_a_command_that_gives_no_answer_fails(tmp_path, flaw, words):
    (result,) = run(tmp_path, tool(tmp_path, flaw))
    assert result.status == "fail"
    assert words in str(result.findings)


def test_a_command_runs_on_a_board_with_only_a_shell(tmp_path, lab):
    (tmp_path / "build").mkdir()
    (tmp_path / "build" / "build.yaml").write_text(
        "command: [echo, 'ms=7 for {shapes}']\nlatency: {pattern: 'ms=([0-9]+) for 2,3'}"
    )
    (result,) = run(tmp_path, f"command:{tmp_path / 'build'}", device="arm64-board")
    assert result.metrics.latency.p50 == pytest.approx(7, rel=0.05)


@pytest.mark.parametrize("saves", [True, False])
def test_benchmark_bin_is_checked_if_it_can_save_outputs(tmp_path, saves):
    path = program(tmp_path / "bin" / "benchmark_bin", BENCHMARK_BIN + SAVING * saves)
    (result,) = run(tmp_path, f"benchmark_bin:{path}", converter="onnxruntime")
    assert result.status == "pass"
    assert result.metrics.checked == result.metrics.inferences * saves
    assert result.metrics.latency.p50 == pytest.approx(4, rel=0.05)


def test_a_scenarios_power_mode_reaches_benchmark_bin(in_process, tmp_path):
    path = program(tmp_path / "bin" / "benchmark_bin", BENCHMARK_BIN.replace('"3")', '"1")'))
    (tmp_path / "low.yaml").write_text(
        "duration: 0.1s\nscenarios: [{name: low, options: {power_mode: low}}]"
    )
    build = ("--build", f"benchmark_bin:{path}", "--converter", "onnxruntime")
    model = ("--model", doubling_model(tmp_path))
    assert (
        in_process("stress", "--device", "local", "--suite", "low.yaml", *build, *model).returncode
        == 0
    )


def test_benchmark_bin_of_2_9_gets_its_own_flags(tmp_path):
    path = program(tmp_path / "bin" / "benchmark_bin", OLD_BENCHMARK_BIN)
    (result,) = run(tmp_path, f"benchmark_bin:{path}", converter="onnxruntime")
    assert result.metrics.latency.p50 == pytest.approx(4, rel=0.05)


@pytest.mark.parametrize(("offset", "found"), [(1, set()), (2, {"wrong-output"})])
def test_benchmark_model_is_checked_by_the_shapes_in_the_file(tmp_path, monkeypatch, offset, found):
    path = program(
        tmp_path / "bin" / "benchmark_model", BENCHMARK_MODEL.replace("OFFSET", str(offset))
    )
    toy_tflite(tmp_path / "m.tflite", open_axes=(0,))
    np.save(tmp_path / "x.npy", x := np.arange(32, dtype="float32").reshape(2, 16))
    np.save(tmp_path / "y.npy", 2 * x + 1)
    catalog = "models: {m: {source: m.tflite, samples: [{input: x.npy, goldens: [y.npy]}]}}"
    (tmp_path / "catalog.yaml").write_text(catalog)
    monkeypatch.chdir(tmp_path)
    (result,) = run(tmp_path, f"benchmark_model:{path}", model="m")
    assert kinds(result) == found
    assert found or (
        passed_checked(result) and result.metrics.latency.p50 == pytest.approx(4, rel=0.05)
    )


def test_benchmark_bin_asks_for_a_converter(tmp_path):
    path = program(tmp_path / "bin" / "benchmark_bin", BENCHMARK_BIN)
    (result,) = run(tmp_path, f"benchmark_bin:{path.parent}")
    assert result.status == "skip"
    assert "--converter" in result.reason


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ("command: [tool, '{modle}']", 'Did you mean "model"'),
        ("command: [tool]\nlatency: {pattern: 'took [0-9]+'}", "yaml:2.*parentheses"),
        ("command: [tool]\nlatency: {pattern: '(?:a)(b)'}", "POSIX"),
        ("command: [tool]\nlatency: {pattern: '(a'}", "no regular expression"),
        (f"command: [tool]\n{OUTPUTS}", "must take {inputs} and {outputs}"),
    ],
)
def test_a_mistake_in_the_manifest_is_named(tmp_path, manifest, message):
    with pytest.raises(UsageError, match=message):
        resolve(tool(tmp_path, manifest=manifest))
