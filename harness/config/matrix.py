"""A matrix suite: the axes whose product gives the cells, and rules about some of those cells."""

from typing import Annotated, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveInt,
    model_validator,
)

from harness.core.build import Place, Precision
from harness.core.compiled import HOST
from harness.core.data import Frozen, Seconds, Shape
from harness.core.device import Words
from harness.core.scenario import Scenario

OWN = "own"  # as a converter: whichever runtime the cell has
DEFAULT = "default"  # as an export: the model's first that the converter reads
NONE = "none"  # as a cache
EACH = "each"  # as a cache: from each device of the cell's block
OTHER = "other"  # as a cache, in a rule: from any device but the cell's own

_Value = TypeVar("_Value")


def _as_list(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def _origin(name: str) -> str:
    """The fixed words take any letter case, and a device's name does not."""
    return name.lower() if name.lower() in (NONE, OWN, HOST, EACH, OTHER) else name


def _named_stress(value: object) -> object:
    fields = {"duration": value} if isinstance(value, str) else value
    return {"name": "stress", **fields} if isinstance(fields, dict) else fields


OneOrMore = Annotated[tuple[_Value, ...], BeforeValidator(_as_list)]
Stress = Annotated[Scenario, BeforeValidator(_named_stress)]
"""A scenario, which needs no name here, or only its duration."""


class Axes(Frozen):
    """Values for some axes. In a rule, an axis left out matches anything, and names take `*`."""

    model: OneOrMore[str] = ()
    export: OneOrMore[str] = ()
    converter: OneOrMore[str] = ()
    precision: OneOrMore[Precision] = ()
    flags: OneOrMore[Words] = ()
    runtime: OneOrMore[str] = ()
    place: OneOrMore[Place] = ()
    cache: OneOrMore[Annotated[str, AfterValidator(_origin)]] = ()
    threads: OneOrMore[PositiveInt] = ()
    device: OneOrMore[str] = ()


class Expect(Axes):
    """Cells that are known to fail. With `kinds`, any other failure is still unexpected."""

    reason: Annotated[str, Field(min_length=1)]
    kinds: OneOrMore[str] = ()


class Adjust(Axes):
    """Cells that run differently from the rest."""

    shapes: dict[str, Shape] | None = None
    stress: Stress | None = None


class MatrixSuite(Frozen):
    description: str = ""
    matrix: Axes
    exclude: tuple[Axes, ...] = ()
    include: tuple[Axes, ...] = ()  # each takes the axes that it leaves out from `matrix`
    expect: tuple[Expect, ...] = ()  # the first that matches
    adjust: tuple[Adjust, ...] = ()  # all that match, in order
    stress: Stress | None = None
    reruns: NonNegativeInt = 1
    budget: Seconds | None = None

    @model_validator(mode="before")
    @classmethod
    def _is_no_stress_suite(cls, data: object) -> object:
        if isinstance(data, dict) and "scenarios" in data and "matrix" not in data:
            raise ValueError("it holds scenarios, not a matrix; run it with `harness stress`")
        return data
