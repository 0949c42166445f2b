"""A release policy: what must have run, and the gates that the results must pass."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import (
    BeforeValidator,
    ByteSize,
    Field,
    PositiveInt,
    field_validator,
    model_validator,
)

from harness.config.document import Document
from harness.config.matrix import OneOrMore
from harness.config.reader import read
from harness.core.build import Place, Precision
from harness.core.data import Choice, Frozen, Seconds, Shape, parse_seconds, parse_share
from harness.core.signoff import Waiver

_MAY_BE_EMPTY = {("description",), ("waivers",)}


def _with_unit(value: object) -> object:
    # A bare 30 would be seconds or bytes: the first would pass anything, the second nothing.
    if isinstance(value, str) and not value.strip()[-1:].isalpha():
        raise ValueError(f"{value!r} needs a unit, as in 30ms, 30d or 3MB")
    return value


Share = Annotated[float, BeforeValidator(parse_share), Field(gt=0, lt=1)]
Fraction = Annotated[float, BeforeValidator(parse_share), Field(ge=0, le=1)]
Size = Annotated[ByteSize, BeforeValidator(_with_unit), Field(gt=0)]
Time = Annotated[float, BeforeValidator(parse_seconds), BeforeValidator(_with_unit), Field(gt=0)]


class Strictness(Choice):
    WARN = "warn"
    REQUIRE = "require"


class FailureRate(Frozen):
    per_inference: Share
    per_load: Share
    per_process: Share


class LatencyLimit(Frozen):
    percentile: Annotated[float, Field(ge=50, lt=100)]
    under: Time


class AccuracyLimits(Frozen):
    at_least: Fraction | None = None
    max_drop: Fraction | None = None  # against the last release, in points

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if self.at_least is None and self.max_drop is None:
            raise ValueError("give at_least, max_drop or both")
        return self


class Gates(Frozen):
    """A gate that is left out is not checked, apart from those with a default."""

    regression: bool = True
    accuracy: AccuracyLimits | None = None
    failure_rate: FailureRate | None = None
    growth: bool = False
    latency: LatencyLimit | None = None
    slowdown: Share | None = None
    peak_memory: Size | None = None
    model_size: Size | None = None
    versions: Strictness = Strictness.WARN

    @field_validator(
        *("accuracy", "failure_rate", "latency", "slowdown", "peak_memory", "model_size"),
        mode="before",
    )
    @classmethod
    def _may_be_off(cls, value: object) -> object:
        return None if str(value).lower() in ("off", "false") else value


class Shipped(Frozen):
    """A model, in the form in which it is released."""

    name: str
    export: str | None = None
    converter: str | None = None
    precision: Precision = Precision.FP32
    place: Place = Place.CPU
    threads: PositiveInt = 1
    shapes: dict[str, Shape] = {}
    gates: Gates = Gates()  # those that it names replace the policy's


class Policy(Frozen):
    description: str = ""
    build: str | None = None  # what --build defaults to
    devices: OneOrMore[str] = Field(min_length=1)
    models: OneOrMore[Shipped] = Field(min_length=1)
    suites: OneOrMore[str] = Field(min_length=1)
    must_run: OneOrMore[str] = ()  # scenarios that may not be skipped
    duration: Seconds | None = None  # of each suite of scenarios; by default the suite's own
    max_age: Annotated[Time, Field(le=parse_seconds("36500d"))] = parse_seconds("30d")  # of a pass
    accept_emulated: bool = False
    last_release: Annotated[str, Field(pattern=r"\S")] | None = None
    confidence: Annotated[Share, Field(ge=0.5)] = 0.95
    gates: Gates = Gates()
    waivers: tuple[Waiver, ...] = ()

    @field_validator("models", mode="before")
    @classmethod
    def _from_names(cls, value: object) -> object:
        entries = value if isinstance(value, list | tuple) else [value]
        return [{"name": entry} if isinstance(entry, str) else entry for entry in entries]

    def gates_of(self, model: Shipped) -> Gates:
        own = {name: getattr(model.gates, name) for name in model.gates.model_fields_set}
        return self.gates.model_copy(update=own)


def read_policy(path: Path) -> Policy:
    """In other files an empty key takes its default. Here that could turn a gate off unseen."""
    document = Document(path)
    for place, line in document.empty.items():
        if place not in _MAY_BE_EMPTY and not str(place[0]).startswith("x-"):
            raise document.error(line, f'"{place[-1]}" is empty. Give it a value, or remove it.')
    return read(path, Policy)
