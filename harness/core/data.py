"""The base of every frozen type, and the small value types that users write in YAML."""

import re
from collections.abc import Callable, Iterator
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PositiveInt,
    ValidationInfo,
)
from pydantic_core import CoreSchema, core_schema

from harness.core.files import typed_path


class Frozen(BaseModel):
    """Immutable, checked, and the same after a trip through JSON.

    A field added to a stored type needs a default, so that older records still open.
    """

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        ser_json_inf_nan="strings",
        defer_build=True,  # a command uses few of the types, and each takes a millisecond
    )

    def but(self, **changes: object) -> Self:
        """A checked copy with some fields changed."""
        return self.model_validate({**dict(self), **changes})


class Choice(StrEnum):
    """One of a fixed set of words, typed in any letter case."""

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        return next((word for word in cls if word.lower() == str(value).lower()), None)


class _Listed(type):
    def __iter__(cls) -> Iterator[Any]:
        return (each for each in vars(cls).values() if isinstance(each, cls))


class Name(str, metaclass=_Listed):
    """A word from an open set, typed in any letter case. Its class lists the usual ones."""

    @property
    def value(self) -> str:
        """As an enum's member has it."""
        return str(self)

    def __new__(cls, text: str) -> Self:
        return super().__new__(cls, text.strip().lower())

    @classmethod
    def __get_pydantic_core_schema__(cls, _source: object, _handler: object) -> CoreSchema:
        def named(value: object, check: Callable[[object], str]) -> "Name":
            return value if isinstance(value, cls) else cls(check(value))

        return core_schema.no_info_wrap_validator_function(
            named,
            core_schema.str_schema(min_length=1),
            serialization=core_schema.plain_serializer_function_ser_schema(str),
        )


_UNITS = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_NUMBER = r"(\d+\.?\d*|\.\d+)"
_TERM = rf"\s*{_NUMBER}\s*(ms|min|s|m|h|d)"


def parse_seconds(value: str | float) -> float:
    """Read `30s`, `1h30m` or `250ms`; a bare number is seconds."""
    text = str(value).strip().lower()
    if re.fullmatch(f"(?:{_TERM})+", text):
        return sum(float(count) * _UNITS[unit] for count, unit in re.findall(_TERM, text))
    if re.fullmatch(rf"{_NUMBER}(e[-+]?\d\d?)?", text):
        return float(text)
    raise ValueError(f"{value!r} is not a duration; write it like 30s, 5m or 1h30m")


def parse_share(value: object) -> float:
    """Read `5%` or `0.05`."""
    text = str(value).strip()
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        raise ValueError(f"{value!r} is not a share; write it like 5% or 0.05") from None


def _split_shape(value: object) -> object:
    return re.split(r"\s*[,xX]\s*", value.strip()) if isinstance(value, str) else value


Seconds = Annotated[float, BeforeValidator(parse_seconds)]
Shape = Annotated[tuple[PositiveInt, ...], BeforeValidator(_split_shape)]


def _resolve(path: Path, info: ValidationInfo) -> Path:
    folder = info.context["folder"] if info.context else Path()
    return Path(folder, typed_path(path)).absolute()


FilePath = Annotated[Path, AfterValidator(_resolve)]
"""A path that, in a YAML file, is relative to that file's folder."""
