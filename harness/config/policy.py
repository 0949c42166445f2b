"""A release policy: what must have run, and the gates that the results must pass."""

from typing import Annotated

from pydantic import BeforeValidator, ByteSize, Field, PositiveInt, field_validator

from harness.config.matrix import OneOrMore
from harness.core.build import Place, Precision
from harness.core.data import Choice, Frozen, Seconds, Shape, parse_seconds
from harness.core.signoff import Waiver


def _from_percent(value: object) -> object:
    text = str(value).strip()
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        raise ValueError(f"{value!r} is not a share; write it like 5% or 0.05") from None


def _with_unit(value: object) -> object:
    # A bare 30 would be seconds or bytes: the first would pass anything, the second nothing.
    if isinstance(value, str) and not value.strip()[-1:].isalpha():
        raise ValueError(f"{value!r} needs a unit, as in 30ms or 3MB")
    return value


Share = Annotated[float, BeforeValidator(_from_percent), Field(gt=0, lt=1)]
Size = Annotated[ByteSize, BeforeValidator(_with_unit)]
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


class Gates(Frozen):
    """A gate that is left out is not checked, apart from those with a default."""

    regression: bool = True
    failure_rate: FailureRate | None = None
    growth: bool = False
    latency: LatencyLimit | None = None
    slowdown: Share | None = None
    peak_memory: Size | None = None
    model_size: Size | None = None
    versions: Strictness = Strictness.WARN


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
    devices: OneOrMore[str] = Field(min_length=1)
    models: OneOrMore[Shipped] = Field(min_length=1)
    suites: OneOrMore[str] = Field(min_length=1)
    duration: Seconds | None = None  # of each suite of scenarios; by default the suite's own
    accept_emulated: bool = False
    last_release: str | None = None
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
