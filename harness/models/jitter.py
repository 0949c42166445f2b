"""How far rounding alone moves a quantised model's outputs, measured on the model itself.

A kernel that rounds one value the other way moves others across their own thresholds, layer after
layer, so sound runtimes differ by one step in a small model and by many in a deep one. Moving the
inputs by half an 8-bit step sets off the same spread.
"""

import math
from collections.abc import Collection, Sequence

import numpy as np

from harness.analysis.comparison import Outputs
from harness.analysis.rounding import allowed_spreads
from harness.core.workload import Spread
from harness.models.references.base import Array, Feed, Infer, RejectedError

_RUNS = 24
_STRENGTHS = (1, 4, 16)  # a model that begins by averaging hardly feels the first
_MOVED = 0.05  # the share of an output's elements that shows that the jitter has reached it


def rounding_noise(
    infer: Infer, feeds: Sequence[Feed], answers: Outputs, fixed: Collection[str]
) -> dict[str, Spread]:
    """Empty where it cannot be measured, as for a model that takes only indices."""
    rng = np.random.default_rng(0)
    for strength in _STRENGTHS:
        try:
            rounds = [
                [infer(_jittered(feed, fixed, strength, rng)) for feed in feeds]
                for _ in range(math.ceil(_RUNS / len(feeds)))
            ]
        except RejectedError:
            return {}
        if not all(_are_alike(answers, each) for each in rounds):
            return {}
        if min(moved := _shares_moved(answers, rounds[0])) >= _MOVED:
            break
    return allowed_spreads(answers, rounds) if any(moved) else {}


def _jittered(
    feed: Feed, fixed: Collection[str], strength: int, rng: np.random.Generator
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
