"""How far rounding alone moves a quantised model's outputs, measured on the model itself.

A kernel that rounds one value the other way moves others across their own thresholds, layer after
layer, so sound runtimes differ by one step in a small model and by many in a deep one. Moving the
inputs by half an 8-bit step sets off the same spread.
"""

import math
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx.helper import make_node

from harness.analysis.comparison import Outputs
from harness.analysis.rounding import allowed_spreads
from harness.core.model import Format, Source
from harness.core.workload import Spread
from harness.models.references.base import Array, Feed, Infer, RejectedError
from harness.models.references.onnx_runtime import onnx_infer
from harness.models.unsigned_weights import without_saturation

_RUNS = 24
_STRENGTHS = (1, 4, 16)  # a model that begins by averaging hardly feels the first
_MOVED = 0.05  # the share of an output's elements that shows that the jitter has reached it
_DITHER = 1 / 64  # half a step, for a value of 32 steps
_ROUNDING = ("QuantizeLinear", "DynamicQuantizeLinear", "DynamicQuantizeMatMul")


def rounding_noise(
    source: Source, infer: Infer, feeds: Sequence[Feed], answers: Outputs, fixed: Collection[str]
) -> dict[str, Spread]:
    """Empty where it cannot be measured. The inputs named in `fixed` are left as they are."""
    rng = np.random.default_rng(0)
    for strength in _STRENGTHS:
        rounds = _rounds(infer, feeds, answers, partial(_jittered, fixed, strength, rng))
        moved = _shares_moved(answers, rounds[0]) if rounds else [0.0]
        if not rounds or min(moved) >= _MOVED:
            break
    if not any(moved) and source.format == Format.ONNX:  # as with a model that takes only indices
        with suppress(RejectedError):
            rounds = _rounds(_dithered(source.path), feeds, answers, dict)
            moved = _shares_moved(answers, rounds[0]) if rounds else [0.0]
    return allowed_spreads(answers, rounds) if any(moved) else {}


def _rounds(
    infer: Infer, feeds: Sequence[Feed], answers: Outputs, jittered: Callable[[Feed], Feed]
) -> list[Outputs]:
    """Several answers to every feed, or none if the jitter does more than move them."""
    count = math.ceil(_RUNS / len(feeds))
    try:
        rounds: list[Outputs] = [[infer(jittered(it)) for it in feeds] for _ in range(count)]
    except RejectedError:
        return []
    return rounds if all(_are_alike(answers, each) for each in rounds) else []


def _dithered(path: Path) -> Infer:
    """An ONNX model that jitters every activation just before it is rounded."""
    model = onnx.load_from_string(without_saturation(path) or path.read_bytes())
    weights, nodes = {each.name for each in model.graph.initializer}, []
    for number, node in enumerate(model.graph.node):
        if node.op_type in _ROUNDING and (x := node.input[0]) not in weights:
            gain, node.input[0] = f"{x}/gain-{number}", f"{x}/dithered-{number}"
            bounds: dict[str, Any] = {
                "low": 1 - _DITHER,
                "high": 1 + _DITHER,
                "seed": float(number),
            }
            nodes.append(make_node("RandomUniformLike", [x], [gain], **bounds))
            nodes.append(make_node("Mul", [x, gain], [node.input[0]]))
        nodes.append(node)
    del model.graph.node[:]
    model.graph.node.extend(nodes)
    return onnx_infer(model.SerializeToString())


def _jittered(
    fixed: Collection[str], strength: int, rng: np.random.Generator, feed: Feed
) -> dict[str, Array]:
    def moved(x: Array) -> Array:
        noise = strength * rng.uniform(-1, 1, x.shape)
        if x.dtype.kind == "f":
            low, high = x.min(), x.max()
            return np.asarray((x + noise * (high - low) / 510).clip(low, high), x.dtype)
        if x.dtype.name not in ("int8", "uint8"):
            return x
        return np.asarray((x + (noise * 2 / 3).round()).clip(x.min(), x.max()), x.dtype)

    return {name: x if name in fixed else moved(x) for name, x in feed.items()}


def _are_alike(ones: Outputs, others: Outputs) -> bool:
    return all(
        a.shape == b.shape and np.isfinite(b).all()
        for one, other in zip(ones, others, strict=True)
        for a, b in zip(one, other, strict=True)
    )


def _shares_moved(answers: Outputs, outputs: Outputs) -> list[float]:
    """For each output. Elements at rest at its floor, as after a ReLU, are not expected to move."""
    shares = []
    for pairs in zip(*map(zip, answers, outputs), strict=True):
        moved = sum(np.count_nonzero(a != b) for a, b in pairs)
        live = sum(np.count_nonzero(a != a.min()) for a, _ in pairs if a.size)
        shares.append(float(moved / max(live, 1)))
    return shares
