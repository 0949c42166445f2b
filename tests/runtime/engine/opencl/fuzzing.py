"""The engine's fuzzer, on placed files and PoCL."""

from itertools import count

from harness.runtime.opt.places import BUFFER, HALF, IMAGE
from tests.runtime.engine.conftest import TARGETS
from tests.runtime.engine.driver import Driver, sanitized
from tests.runtime.engine.fuzzing import fuzz
from tests.runtime.engine.opencl.shim import shimmed_env


def batches(folder):
    with Driver([sanitized(TARGETS["asan"][0])], folder, env=shimmed_env("pocl")) as engine:
        for seed in count(1):
            yield fuzz(engine, seed, 500, places=(IMAGE, HALF, BUFFER))
