"""How far an output may be from its golden."""

from typing import Annotated

from pydantic import Field

from harness.core.data import Frozen

Margin = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Tolerance(Frozen):
    """An element may differ by `absolute` plus `relative` times the golden's largest magnitude."""

    absolute: Margin = 1e-5
    relative: Margin = 1e-3


class QuantisedTolerance(Frozen):
    """What is asked of a quantised model, whose outputs are not close element by element."""

    agreement: Annotated[float, Field(ge=0, le=1)] = 0.85  # the least on the task's measure
    error: Margin = 0.35  # the most that an output's RMS error may be, over the golden's RMS
    threshold: float = 0.3  # a mask is the pixels above this
