"""Edge inputs: a blank page, a saturated picture and the smallest shape.

A runtime is blamed for them, so one is kept only where its golden is beyond doubt.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from harness.models import pictures, samples, shapes
from harness.models.goldens import Agreement, Voter
from harness.models.references.base import Array, Feed, RejectedError
from harness.models.samples import SampleArrays
from harness.models.selection import SampleRequest
from harness.models.shapes import Shapes

# For a picture a colour, or else zeros as in its padding. For other floats, a share of their peak.
_FLAT = {"blank": ("white", 0), "saturated": ("black", 1), "flat": (None, -1)}
_NUDGE = 1e-5  # far more than float32 rounding, and far less than any tolerance
_FIRST_INDEX = 1000  # of seeded samples, past any other's


def edge_samples(
    request: SampleRequest, usual: Shapes, voters: Sequence[Voter], agreement: Agreement
) -> Iterator[SampleArrays]:
    """The first of `voters` gives the goldens."""

    def seeded(at: Shapes, name: str) -> SampleArrays:
        sample = samples.seeded(request.model, request.inputs, at, request.seed, _FIRST_INDEX)
        return replace(sample, name=name, label=None, is_edge=True)

    plain = seeded(usual, "")
    free = [n for n, x in plain.inputs.items() if n not in request.model.values and _is_signal(x)]
    for name, fill in _FLAT.items() if free else ():
        flat = {each: _flat(request, plain.inputs[each], *fill) for each in free}
        if goldens := _sure_goldens(feed := plain.inputs | flat, voters, agreement):
            yield replace(plain, name=name, inputs=feed, goldens=goldens)
    for at in shapes.smallest(request.varying, usual) if request.vary_shapes else ():
        sample = seeded(at, "smallest")
        if goldens := _sure_goldens(sample.inputs, voters, agreement):
            yield replace(sample, goldens=goldens)
            break


def _is_signal(x: Array) -> bool:
    return x.dtype.kind == "f" or (x.dtype == np.uint8 and pictures.layout(x.shape) is not None)


def _flat(request: SampleRequest, x: Array, colour: str | None, share: float) -> Array:
    if (axes := pictures.layout(x.shape)) is None:
        return np.full_like(x, share * abs(x).max(initial=0))
    if colour is None:
        return np.zeros_like(x)
    image = Image.new("RGB", (x.shape[axes.width], x.shape[axes.height]), colour)
    return pictures.tensor([image] * len(x), x.shape, x.dtype.name, request.model.pixels)


def _sure_goldens(feed: Feed, voters: Sequence[Voter], agreement: Agreement) -> tuple[Array, ...]:
    """Flat inputs make ties and cancellations, which sound runtimes settle in different ways."""
    rng = np.random.default_rng(0)
    nudged = {
        name: np.asarray(x + _NUDGE * rng.standard_normal(x.shape) * (0.1 + abs(x)), x.dtype)
        for name, x in feed.items()
        if x.dtype.kind == "f"
    }
    try:
        goldens = voters[0].infer(feed)
        if not all(y.size and np.isfinite(y).all() for y in goldens):
            return ()
        others = [voters[0].infer({**feed, **nudged}), *(it.infer(feed) for it in voters[1:])]
    except RejectedError:
        return ()
    return () if any(agreement.difference([goldens], [it]) for it in others) else tuple(goldens)
