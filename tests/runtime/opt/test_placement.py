from pathlib import Path

import numpy as np
import onnx
import pytest

from harness.models.onnx_writer import to_onnx
from harness.runtime.opt import nb, read_model, run
from harness.runtime.opt.build import GraphBuilder
from harness.runtime.opt.conversion import convert
from harness.runtime.opt.operators import COPIES
from harness.runtime.opt.passes import optimise
from harness.runtime.opt.placement import place
from harness.runtime.opt.places import BUFFER, HALF, IMAGE, PLACES, places_for
from tests import ppocr
from tests.runtime import nb_bytes
from tests.runtime.eager import place_eagerly

X = np.random.default_rng(0).normal(size=(1, 4, 6, 6)).astype(np.float32)


def conv(b, x):
    return b.add("Conv", x, X[0, :, :4, None, :1])


def on_cpu(b, x):
    """No OpenCL kernel does this."""
    return b.add("Pad", x, before=(0, 0, 1, 1), after=(0, 0, 0, 0), mode="reflect")


def built(body):
    b = GraphBuilder()
    return optimise(b.finish(body(b, b.input("x", (1, 4, None, None)))))


def placed(body, places=(IMAGE, BUFFER), how=place):
    """The nodes in short, after checking that a file of them still gives the same answers."""
    graph = built(body)
    back = nb.read(nb_bytes.write(how(graph, places), "test"))
    assert back.outputs == graph.outputs
    np.testing.assert_equal(run(back, {"x": X}), run(graph, {"x": X}))
    return " ".join(
        f"{node.op}>{node.attributes['to']}" if node.op in COPIES else f"{node.op}@{node.place}"
        for node in back.nodes
    ).replace("opencl-", "")


def test_inputs_and_outputs_stay_on_the_cpu_and_a_tensor_is_copied_once():
    nodes = placed(lambda b, x: b.add("Mul", conv(b, x), conv(b, x)))
    assert nodes == "IoCopy>image Conv@image Conv@image Mul@image IoCopy>cpu"


def test_an_output_that_is_used_further_stays_on_the_device_too():
    nodes = placed(lambda b, x: {"a": (y := conv(b, x)), "b": conv(b, y)})
    assert nodes == "IoCopy>image Conv@image IoCopy>cpu Conv@image IoCopy>cpu"


def test_a_lone_cheap_operator_is_not_worth_the_trip():
    def body(b, x):
        return on_cpu(b, b.add("Relu", on_cpu(b, conv(b, x))))

    assert placed(body) == "IoCopy>image Conv@image IoCopy>cpu Pad@cpu Relu@cpu Pad@cpu"
    assert "Relu@image" in placed(body, how=place_eagerly)


def test_arithmetic_on_sizes_stays_on_the_cpu_and_fetches_no_tensor():
    def body(b, x):
        y = conv(b, x)
        return b.add("Resize", y, b.add("Mul", b.add("Slice", b.add("Shape", y), [2], [4]), 2))

    assert placed(body).startswith("IoCopy>image Conv@image Shape@cpu Slice@cpu Mul@cpu")


def test_a_tensor_on_its_way_back_is_not_moved_about_or_joined_on_the_device():
    def body(b, x):
        return b.add("Mul", b.add("Transpose", conv(b, x), perm=(0, 1, 3, 2)), b.add("Tanh", x))

    assert placed(body) == "IoCopy>image Conv@image IoCopy>cpu Transpose@cpu Tanh@cpu Mul@cpu"


def test_an_operator_with_no_image_kernel_takes_a_buffer():
    nodes = placed(lambda b, x: b.add("Softmax", conv(b, x), axis=1))
    assert nodes == "IoCopy>image Conv@image Layout>buffer Softmax@buffer IoCopy>cpu"


@pytest.mark.parametrize(
    ("targets", "places"),
    [
        ("opencl arm", [IMAGE, BUFFER, "cpu"]),
        ("npu opencl_buffer opencl", [BUFFER, IMAGE]),
        ("opencl_half opencl", [HALF, BUFFER]),
        ("x86 host", ["cpu"]),
    ],
)
def test_targets_are_an_order_of_preference(targets, places):
    assert places_for(targets.split(), "0.4") == places


def test_every_convolution_of_detection_shares_one_trip_to_the_device():
    graph = place(convert(read_model(ppocr.onnx_file("det"))), [IMAGE, BUFFER])
    assert {node.place for node in graph.nodes if "Conv" in node.op} == {IMAGE}
    assert sum(node.op in COPIES for node in graph.nodes) == 2


@pytest.fixture
def convert_for(opt):
    onnx.save(to_onnx(built(lambda b, x: b.add("Sqrt", conv(b, x)))), "model.onnx")
    return lambda targets, *flags: opt(
        "--model_file=model.onnx", "--optimize_out=out", f"--valid_targets={targets}", *flags
    )


def test_opencl_alone_gets_the_hosts_kernels_and_the_command_says_what_went_where(convert_for):
    status, output, errors = convert_for("opencl")
    assert (status, errors) == (0, "")
    assert "placed on cpu: 1 Sqrt\nplaced on opencl-image: 1 Conv\ninserted: 2 IoCopy" in output
    assert "IoCopy" in nb.describe(Path("out.nb").read_bytes()).needs  # So 0.3 refuses it by name.


def test_a_target_that_the_runtime_lacks_falls_to_the_next(convert_for):
    status, output, errors = convert_for("npu,opencl_buffer")
    assert status == 0 and "placed on opencl-buffer" in output
    assert "no npu kernels; falling back to opencl-buffer" in errors


@pytest.mark.parametrize(
    "flags", [["arm,opencl"], ["npu,arm"], ["opencl,arm", "--target_version=0.3"]], ids=" ".join
)
def test_a_file_that_ends_on_the_cpu_is_the_plain_one(convert_for, flags):
    convert_for("arm")
    plain = Path("out.nb").read_bytes()
    assert convert_for(*flags)[0] == 0
    assert Path("out.nb").read_bytes() == plain
    assert b"place" not in plain


def test_where_nothing_fits_the_error_names_the_operator_and_the_places(convert_for):
    status, _, errors = convert_for("npu")
    assert status == 1 and "no kernel for Conv" in errors and "no npu kernels" in errors
    assert "it would run on cpu, opencl-image, opencl-half, opencl-buffer" in errors
    status, _, errors = convert_for("opencl", "--target_version=0.3")
    assert status == 1 and "--target_version=0.4); it would run on cpu:" in errors


def test_supported_operators_are_listed_with_their_places(opt):
    rows = [line.split() for line in opt("--print_supported_ops")[1].splitlines()]
    assert ["kernel", "Conv", *PLACES] in rows
    assert ["place", HALF, "opencl/float16/image2d"] in rows
