import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pytest

import harness.runtime
from harness.runtime.opt import nb, read_model, run
from tests import ppocr
from tests.runtime.opt.large_models import FORMS, weights


def onnx_model(body="y = Relu(x)", path="model.onnx"):
    header = '<ir_version: 8, opset_import: ["" : 17]> g (float[N,3,8,8] x) => (float[] y)'
    onnx.save(onnx.parser.parse_model(f"{header} {{ {body} }}"), path)
    return path


def test_takes_a_paddle_lite_opt_command_line(opt):
    folder = ppocr.paddle_folder("cls")
    status, _, errors = opt(
        f"--model_file={folder}/inference.pdmodel",
        f"--param_file={folder}/inference.pdiparams",
        "--optimize_out_type=naive_buffer",
        "--valid_targets=arm",
        "--enable_fp16=false",
        "--optimize_out=out/cls.v2",
    )
    assert (status, errors) == (0, "")
    assert opt("--model_dir", folder, "--optimize_out", "again.nb")[0] == 0
    assert Path("again.nb").read_bytes() == Path("out/cls.v2.nb").read_bytes()
    assert "Conv" in nb.read(Path("again.nb").read_bytes()).operators


def test_a_refusal_is_one_line_with_all_that_is_missing_and_keeps_the_old_file(opt):
    model = onnx_model(
        """a = Cos(x)
        b = MaxPool<kernel_shape=[2,2], dilations=[2,2]>(x)
        c = Sin(a)
        y = Add(b, c)"""
    )
    Path("out.nb").write_text("old")
    status, _, errors = opt("--model_file", model, "--optimize_out=out")
    assert status == 1
    assert errors == (
        "error: model.onnx: unsupported operators: Cos, Sin; "
        "MaxPool 'b': dilations=[2, 2] is not supported\n"
    )
    assert Path("out.nb").read_text() == "old"


def test_lists_a_models_operators_with_their_support(opt):
    status, output, _ = opt("--print_model_ops", "--model_file", onnx_model("a=Cos(x) y=Relu(a)"))
    assert (status, output.split()) == (1, ["Cos", "unsupported", "Relu", "supported"])


def test_lists_supported_operators_and_passes(opt):
    assert {"hard_swish", "HardSwish"} <= set(opt("--print_supported_ops=true")[1].split())
    assert "fold_scales" in opt("--print_passes")[1].splitlines()


def test_a_disabled_pass_does_not_run(opt):
    opt("--model_file", onnx_model(), "--optimize_out=out", "--disable_passes=remove_identities")
    assert "Identity" in nb.read(Path("out.nb").read_bytes()).operators


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        ([], "--model_file"),
        (["--model_file=m"], "--optimize_out"),
        (["--valid_targets=ARM64"], "did you mean 'arm'"),
        (["--disable_passes=fold_scale"], "did you mean 'fold_scales'"),
        (["--max-memory=lots"], "such as 256M"),
        (["--model_file=absent.onnx", "--optimize_out=out"], "No such file"),
        (["--print_model_ops=maybe"], "true or false"),
    ],
)
def test_wrong_usage_exits_2_with_a_hint(opt, arguments, hint):
    status, _, errors = opt(*arguments)
    assert status == 2 and hint in errors.splitlines()[-1]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty"),
        (b"<!DOCTYPE html>", "not a model"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (nb.MAGIC, "already converted"),
        (b"\x08\x08\x3a\x7f cut", "not a whole ONNX model"),
    ],
)
def test_says_what_a_file_is_that_is_no_model(opt, content, reason):
    Path("model.onnx").write_bytes(content)
    status, _, errors = opt("--model_file=model.onnx", "--optimize_out=out")
    assert status == 1 and reason in errors


def test_tells_missing_foreign_and_cut_weights_apart(opt):
    flags = "--model_file=inference.pdmodel", "--optimize_out=out"
    shutil.copy(ppocr.paddle_folder("det") / "inference.pdmodel", ".")
    status, _, errors = opt(*flags)
    assert status == 2 and "--param_file" in errors
    foreign = ppocr.paddle_folder("cls") / "inference.pdiparams"
    assert "not this model's weights" in opt(*flags, f"--param_file={foreign}")[2]
    whole = (ppocr.paddle_folder("det") / "inference.pdiparams").read_bytes()
    Path("inference.pdiparams").write_bytes(whole[:-1])
    assert "cut short" in opt(*flags)[2]


def test_reads_paddle_1s_folder_with_a_file_for_each_weight(opt):
    made = weights(8, 2)
    FORMS["pdmodel"](made, Path())
    opt("--model_dir=.", "--optimize_out=combined")
    Path("model.pdmodel").rename("__model__")
    data = Path("model.pdiparams").read_bytes()
    for name, record in zip(made, (data[: len(data) // 2], data[len(data) // 2 :]), strict=True):
        Path(name).write_bytes(record)
    assert opt("--model_dir=.", "--optimize_out=apart")[0] == 0
    assert Path("apart.nb").read_bytes() == Path("combined.nb").read_bytes()


def test_runs_as_a_copy_under_another_package_name(opt):
    """Released versions are unpacked and run like this."""
    shutil.copytree(Path(harness.runtime.__file__).parent, "released")
    flags = "--model_file", onnx_model(), "--optimize_out=out"
    script = "import runpy, sys; sys.modules['harness'] = None; runpy.run_module('released.opt')"
    subprocess.run([sys.executable, "-c", script, *flags], check=True)
    assert Path("out.nb").exists()


def test_truth_values_are_worked_out_from_sizes_and_from_constants(opt):
    body = """s = Shape(x) three = Constant<value_int=3>() d = Sub(s, three) t = Cast<to=9>(d)
        f = Constant<value_floats=[0.5, 0.0, -1.0, 0.0]>() u = Cast<to=9>(f) n = Not(u)
        w = Where(n, s, t) y = Cast<to=1>(w)"""
    graph = read_model(Path(onnx_model(body))).graph()
    assert run(graph, {"x": np.zeros((2, 3, 8, 8), np.float32)})[0].tolist() == [1, 3, 1, 8]


@pytest.mark.parametrize(
    "body",
    [
        "s = Constant<value_ints=[30000,30000]>() c = ConstantOfShape(s) y = Softmax(c)",
        "s = Constant<value_ints=[1,1,1,1]>() c = ConstantOfShape(s)"
        " y = MaxPool<kernel_shape=[99999,99999], pads=[49999,49999,49999,49999]>(c)",
    ],
)
def test_a_few_bytes_that_ask_for_gigabytes_are_left_to_the_runtime(opt, body):
    assert opt("--model_file", onnx_model(body), "--optimize_out=out")[0] == 0
    assert Path("out.nb").stat().st_size < 1000


def test_a_tensor_that_the_runtime_cannot_hold_is_refused_now(opt):
    model = onnx_model("axes = Constant<value_ints=[0,1,2,3,4]>() y = Unsqueeze(x, axes)")
    status, _, errors = opt("--model_file", model, "--optimize_out=out")
    assert status == 1 and "at most 8 axes" in errors


def test_names_the_operators_that_the_target_version_lacks(opt):
    flags = "--model_file", onnx_model("a = Exp(x) y = Erf(a)"), "--optimize_out=out"
    status, _, errors = opt(*flags, "--target_version=0.2")
    assert status == 1 and "operator Erf (since 0.3), the operator Exp (since 0.3)" in errors


def test_a_stem_replaces_only_an_earlier_conversion_and_a_full_name_any_file(opt):
    convert = ("--model_file", onnx_model())
    Path("out.nb").write_text("from paddle_lite_opt")
    status, _, errors = opt(*convert, "--optimize_out=out")
    assert (status, Path("out.nb").read_text()) == (2, "from paddle_lite_opt")
    assert "--optimize_out=out.nb" in errors
    assert [opt(*convert, f"--optimize_out={name}")[0] for name in ("out.nb", "out")] == [0, 0]
    assert sorted(each.name for each in Path().iterdir()) == ["model.onnx", "out.nb"]


@pytest.mark.parametrize("out", ["model", "model.nb", "alias/model.nb"])
def test_the_input_is_never_replaced(opt, out):
    before = Path(onnx_model()).rename("model.nb").read_bytes()
    Path("alias").symlink_to(".")
    status, _, errors = opt("--model_file=model.nb", f"--optimize_out={out}")
    assert (status, Path("model.nb").read_bytes()) == (2, before)
    assert "is an input" in errors


def test_no_file_is_taken_for_a_temporary_one(opt):
    (decoy := Path(f".out.nb.{os.getpid()}")).write_text("the user's")
    assert opt("--model_file", onnx_model(), "--optimize_out=out")[0] == 0
    assert decoy.read_text() == "the user's"
