"""How far an output may be from its golden."""

from typing import Annotated

from pydantic import Field, model_validator

from harness.core.data import Frozen

Margin = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Tolerance(Frozen):
    """An element may differ by `absolute` plus `relative` times a scale.

    The scale is the golden's largest magnitude or, with `per_quantity`, that of the quantity to
    which the element belongs. Figures of the user's own are for the first, unless they say so.
    """

    absolute: Margin = 1e-5
    relative: Margin = 1e-3
    per_quantity: bool = False

    @model_validator(mode="before")
    @classmethod
    def _default(cls, data: object) -> object:
        return {"per_quantity": True} if data == {} else data


class QuantisedTolerance(Frozen):
    """What is asked of a quantised model, whose outputs are not close element by element."""

    agreement: Annotated[float, Field(ge=0, le=1)] = 0.85  # the least on the task's measure
    error: Margin = 0.35  # the most that an output's RMS error may be, over the golden's RMS
    threshold: float = 0.3  # a mask is the pixels above this
