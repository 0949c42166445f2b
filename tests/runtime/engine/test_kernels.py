import numpy as np
import pytest

from harness.adapters.intree.trees import WORKING_TREE
from harness.core.toolchain import compile_program
from harness.runtime.opt.build import GraphBuilder


@pytest.mark.parametrize("target", ["host", "host-portable", "arm64"])
def test_a_maximum_does_not_hide_a_nan(start, target):
    x = np.ones((1, 70, 2, 2), np.float32)
    x[0, ::2, 0, 0] = np.nan
    builder = GraphBuilder()
    graph = builder.finish(builder.add("MaxPool", builder.input("x", x.shape), kernel=(2, 2)))
    with start(target) as engine:
        engine.load(graph)
        np.testing.assert_array_equal(engine.run(x)[0].ravel(), [np.nan, 1] * 35)


def test_the_kernels_compile_for_a_cpu_with_no_vectors():
    """Compiled alone, since a whole program would first take a minute to build RISC-V's libc."""
    source = WORKING_TREE / "engine/kernels/portable.c"
    assert compile_program(
        "portable.o", "riscv64", [source], flags=["-c", "-Wpass-failed"]
    ).exists()
