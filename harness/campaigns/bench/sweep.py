"""The settings that a benchmark is asked to sweep."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Annotated, Self

from pydantic import Field, PositiveInt, ValidationError

from harness.config.reader import explain
from harness.core.build import Precision
from harness.core.case import Case
from harness.core.data import Choice, Frozen, Shape
from harness.core.errors import UsageError, unknown_name


class PowerMode(Choice):
    NO_BIND = "no_bind"
    HIGH = "high"
    LOW = "low"
    FULL = "full"


class Sweep(Frozen):
    precision: tuple[Precision, ...] = ()
    threads: tuple[PositiveInt, ...] = ()
    power_mode: tuple[PowerMode, ...] = ()
    size: tuple[Annotated[Shape, Field(min_length=1, max_length=2)], ...] = ()  # 224, or 48x320

    @classmethod
    def of(cls, flags: Sequence[str]) -> Self:
        """From flags such as `threads=1,2,4`."""
        names = {field.replace("_", "-"): field for field in cls.model_fields}
        asked: dict[str, list[str]] = {}
        for flag in flags:
            name, _, values = flag.partition("=")
            if name not in names:
                raise unknown_name("setting to sweep", name, names)
            if not values:
                raise UsageError(f"--sweep {name} has no values. Write it like threads=1,2,4.")
            asked.setdefault(names[name], []).extend(map(str.strip, values.split(",")))
        try:
            return cls.model_validate(asked)
        except ValidationError as failure:
            error = failure.errors()[0]
            name = str(error["loc"][0]).replace("_", "-")
            raise UsageError(f"--sweep {name}: {explain(error)}") from None

    def over(self, case: Case, usual: Mapping[str, Shape]) -> Iterator[Case]:
        """The case at each setting. A size is the last two axes of the inputs in `usual`."""
        for precision, size, threads, mode in product(
            dict.fromkeys(self.precision or [case.precision]),
            dict.fromkeys(self.size or [None]),
            dict.fromkeys(self.threads or [case.threads]),
            dict.fromkeys(self.power_mode or [None]),
        ):
            shapes, scenario = case.shapes, case.scenario
            if size:
                shapes = shapes | {n: (*it[:-2], size[0], size[-1]) for n, it in usual.items()}
            if mode:
                scenario = scenario.but(name=f"bench-{mode}", options={"power_mode": mode})
            yield case.but(precision=precision, shapes=shapes, threads=threads, scenario=scenario)
