"""Long runs of the fuzzers whose first seeds are in the tests. A finding ends one with its error.

Run: python -m benchmarks.fuzz NAME [--minutes 10]
"""

import argparse
import tempfile
import time
from collections import Counter
from contextlib import closing
from importlib import import_module
from itertools import count
from pathlib import Path

# Each has `batches(folder)`, which gives the outcomes of one seeded batch after another.
TARGETS = {
    "caches": "tests.runtime.engine.fuzzing_caches",
    "cache-reader": "tests.formats.fuzzing_caches",
    "engine": __name__,
    "events": "tests.agent.fuzzing_events",
    "nb": "tests.runtime.opt.fuzzing.nb_file",
    "onnx": "tests.runtime.opt.fuzzing.onnx_file",
    "opencl": "tests.runtime.engine.opencl.fuzzing",
    "paddle-json": "tests.runtime.opt.fuzzing.paddle_json",
    "paddle-weights": "tests.runtime.opt.fuzzing.paddle_weights",
    "pdmodel": "tests.runtime.opt.fuzzing.pdmodel",
    "plans": "tests.agent.fuzzing_plans",
}


def batches(folder):
    from tests.runtime.engine import conftest, driver, fuzzing

    with driver.Driver([driver.sanitized(conftest.TARGETS["asan"][0])], folder) as engine:
        for seed in count(1):
            yield fuzzing.fuzz(engine, seed, 500)


def main(name, minutes):
    outcomes, end = Counter(), time.monotonic() + 60 * minutes
    with (
        tempfile.TemporaryDirectory() as scratch,
        closing(import_module(TARGETS[name]).batches(Path(scratch))) as endless,
    ):
        for batch in endless:
            outcomes += batch
            if time.monotonic() > end:
                break
    summary = ", ".join(f"{n} {getattr(o, 'name', o).lower()}" for o, n in outcomes.most_common())
    print(f"{name}: {outcomes.total()} inputs and no finding: {summary}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=sorted(TARGETS))
    parser.add_argument("--minutes", type=float, default=10)
    main(**vars(parser.parse_args()))
