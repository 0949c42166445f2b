"""Whether a quantised model's answers are within what rounding alone can do to them."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from harness.analysis.comparison import Outputs, rms
from harness.analysis.quantities import Array, kinds
from harness.core.tolerance import Tolerance
from harness.core.workload import Spread

_RMS_MARGIN = 3
_PEAK_MARGIN = 4


def allowed_spreads(goldens: Outputs, rounds: Sequence[Outputs]) -> dict[str, Spread]:
    """The errors to allow each quantity, given answers that differ from its goldens by rounding."""
    noise = [dict(_quantities(goldens, outputs)) for outputs in rounds]
    allowed = {}
    for name, golden in _quantities(goldens, goldens):
        errors = np.concatenate([each[name] - golden for each in noise])
        least = _step(golden) + Tolerance().relative * abs(golden).max() + Tolerance().absolute
        allowed[name] = Spread(
            rms=max(_RMS_MARGIN * rms(errors), least),
            peak=max(_PEAK_MARGIN * abs(errors).max(), 2 * least),
        )
    return allowed


def beyond_rounding(
    goldens: Outputs, outputs: Outputs, allowed: Mapping[str, Spread]
) -> str | None:
    """In words, a quantity that is further off. The outputs have the goldens' shapes."""
    if not allowed:
        return None
    for (name, golden), (_, output) in zip(
        _quantities(goldens, goldens), _quantities(goldens, outputs), strict=True
    ):
        if (limit := allowed.get(name)) is None:
            continue
        errors = abs(output - golden)
        if not errors.max() <= limit.peak:
            return (
                f"{name} is off by up to {errors.max():.3g}, and rounding in this model explains "
                f"at most {limit.peak:.3g}"
            )
        if rms(errors) > limit.rms:
            return (
                f"{name} has an RMS error of {rms(errors):.3g}, and rounding in this model "
                f"explains at most {limit.rms:.3g}"
            )
    return None


def _quantities(goldens: Outputs, outputs: Outputs) -> Iterator[tuple[str, Array]]:
    """The outputs' values over all samples, parted as the goldens are."""
    for number, arrays in enumerate(zip(*goldens, strict=True)):
        if not any(each.size for each in arrays):
            continue
        own = [answer[number] for answer in outputs]
        yield f"output {number}", np.concatenate(own, axis=None, dtype=float)
        # Rounding moves the tail of a probability by many times its size.
        if arrays[0].dtype.kind == "f" and not all(((y >= 0) & (y <= 1)).all() for y in arrays):
            for where, indices in kinds(arrays):
                parts = [own[sample][index] for sample, index in indices.items()]
                yield f"output {number} at {where}", np.concatenate(parts, axis=None, dtype=float)


def _step(values: Array) -> float:
    """The least gap between values, which for an output that was quantised last is its scale."""
    gaps = np.diff(np.unique(values))
    return float(gaps.min()) if gaps.size else 0
