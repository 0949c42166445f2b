"""Images give way to buffers and buffers to the CPU, with the same answer and a reason."""

import re
from dataclasses import replace

import pytest

from harness.runtime.opt.places import BUFFER, HALF, IMAGE
from tests.runtime.engine.driver import EngineError
from tests.runtime.engine.files import small_graph
from tests.runtime.engine.opencl.graphs import answers_rightly, classifier

DEVICE = "opencl: device '.+', driver '.+'"
ON_BUFFERS = "places: 3 operators on opencl-buffer, 1 on cpu"
ON_THE_CPU = "places: 4 operators on cpu"


def check(engine, where, *notices, graph=None):
    """Twice, because a process remembers its driver and what that has said."""
    for _ in range(2):
        engine.load(graph or classifier())
        assert engine.ask("place") == where
        assert re.fullmatch("\n".join(notices), "\n".join(engine.notices()))
        assert answers_rightly(engine)


def test_operators_run_where_the_file_says_once_a_passing_fault_is_over(start_on):
    with start_on() as engine:
        engine.ask("shim", "kernels_to_refuse", 1)
        engine.load(classifier())
        assert engine.ask("place") == BUFFER
        assert engine.notices()[1].endswith("do not compile: clCreateKernel failed with -6")
        places = "places: 2 operators on opencl-image, 1 on opencl-buffer, 1 on cpu"
        check(engine, IMAGE, DEVICE, places)
        assert engine.ask("shim", "compilations") == "3"


@pytest.mark.parametrize("where", (IMAGE, HALF))
def test_a_device_without_images_uses_buffers(start_on, where):
    with start_on() as engine:
        engine.ask("shim", "denies_images", 1)
        why = "opencl: no image support: .+"
        check(engine, BUFFER, DEVICE, why, ON_BUFFERS, graph=classifier(where, BUFFER))


def test_a_driver_that_rejects_the_image_kernels_uses_buffers(start_on):
    with start_on(POCL_EXTRA_BUILD_FLAGS="-D__write_only=__read_only") as engine:
        why = "opencl: the image kernels do not compile: .*write_imagef.*"
        check(engine, BUFFER, DEVICE, why, ON_BUFFERS)
        assert engine.ask("shim", "compilations") == "2"


def test_a_driver_that_rejects_every_kernel_leaves_the_cpu(start_on):
    with start_on(POCL_EXTRA_BUILD_FLAGS="-Dwork_item=0") as engine:
        why = "opencl: the {} kernels do not compile: .*error.*"
        check(engine, "cpu", DEVICE, why.format("image"), why.format("buffer"), ON_THE_CPU)


@pytest.mark.parametrize(
    ("env", "why"),
    [
        ({"OCL_ICD_VENDORS": "/dev/null"}, ".+ offers no device that works"),
        ({"ENGINE_OPENCL_LIBRARY": "libabsent.so"}, "libabsent.so: cannot open .+"),
        ({"ENGINE_OPENCL_LIBRARY": "libm.so.6"}, "libm.so.6 lacks clGetPlatformIDs"),
    ],
)
def test_without_a_driver_the_cpu_does_the_work(start_on, env, why):
    with start_on(**env) as engine:
        check(engine, "cpu", f"opencl: no driver: {why}", ON_THE_CPU)


def test_the_driver_is_found_in_its_usual_location(start_on):
    with start_on(ENGINE_OPENCL_LIBRARY="") as engine:
        check(engine, BUFFER, DEVICE, ON_BUFFERS, graph=classifier(BUFFER))


def test_a_static_build_says_that_it_has_no_opencl(start):
    with start("host") as engine:
        check(engine, "cpu", "opencl: this is a static build, which has no OpenCL", ON_THE_CPU)


def test_a_file_for_the_cpu_has_no_notices(engine):
    engine.load(small_graph())
    assert (engine.ask("place"), engine.notices()) == ("cpu", [])


def test_an_unknown_place_is_refused_by_name(engine):
    nodes = tuple(replace(node, place="vulkan") for node in small_graph().nodes)
    with pytest.raises(EngineError, match=r"UNSUPPORTED.*the place 'vulkan'"):
        engine.load(replace(small_graph(), nodes=nodes))
