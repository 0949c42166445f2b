"""A board that has too little memory to prepare a model, with and without a cache from the host.

Run: harness lab run -- python -m benchmarks.small_board [--megabytes 280]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

import harness

WIDTH = 2048


def write_model(path: Path, megabytes: int) -> None:
    """A chain of square matrices, scaled so that its values neither grow nor fade."""
    count = -(-megabytes * 10**6 // (4 * WIDTH**2))
    random = np.random.default_rng(0)
    weights = [
        numpy_helper.from_array(
            random.standard_normal((WIDTH, WIDTH), np.float32) / np.float32(WIDTH**0.5), f"w{n}"
        )
        for n in range(count)
    ]
    nodes = [helper.make_node("MatMul", [f"x{n}", f"w{n}"], [f"x{n + 1}"]) for n in range(count)]
    ends = [[helper.make_tensor_value_info(f"x{n}", 1, (1, WIDTH))] for n in (0, count)]
    graph = helper.make_graph(nodes, "large", *ends, weights)
    opset = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=opset), path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=280)
    parser.add_argument("--device", default="small-board")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "large.onnx")
        write_model(model, asked.megabytes)
        print(f"{model.stat().st_size / 1e6:.0f} MB of weights on {asked.device}")
        for name, cache in (
            ("prepared on the board", {}),
            ("packed on the host", {"cache": "host"}),
        ):
            run = harness.stress(
                asked.device, model, scenario="churn", duration=0, out=Path(scratch, "run"), **cache
            )
            (case,) = run.summary["cases"]
            said = [f"{found['kind']}: {found['message']}" for found in case["findings"]]
            print(f"{name}: {case['status']}, {case['checked']} answers checked.", *said)


if __name__ == "__main__":
    main()
