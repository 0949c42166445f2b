"""What is known of a file once it has been read as far as it goes."""

from collections import Counter
from collections.abc import Iterable
from typing import Self

from harness.core.data import Choice, Frozen

UNKNOWN = "unknown"

_STORED_AS = {
    "int8": "int8-weights",
    "uint8": "int8-weights",
    "int16": "int16-weights",
    "float16": "fp16",
}


class State(Choice):
    WHOLE = "whole"
    TRUNCATED = "truncated"
    CORRUPT = "corrupt"
    TOO_NEW = "too-new"  # in a format version that this harness cannot check
    NOT_A_MODEL = "not-a-model"


class Tensor(Frozen):
    name: str
    dtype: str
    shape: tuple[int | None, ...] | None  # None for a size that varies, or for an unknown rank
    axis_names: tuple[str, ...] = ()  # where the file gives any; axes of one name vary together
    # A quantised tensor's integer n stands for (n - zero) * step.
    step: float | None = None
    zero: int = 0

    def __str__(self) -> str:
        if self.shape is None:
            return f"{self.name} {self.dtype}"
        sizes = ",".join("?" if size is None else str(size) for size in self.shape)
        return f"{self.name} {self.dtype}[{sizes}]"


class Inspection(Frozen):
    """Whatever lies past the first damage, or the format does not record, is None or empty."""

    format: str
    size: int
    state: State = State.WHOLE
    problem: str = ""
    missing_bytes: int = 0  # at least
    converter_version: str | None = None
    format_version: int | None = None
    target: str | None = None
    precision: str | None = None
    inputs: tuple[Tensor, ...] = ()
    outputs: tuple[Tensor, ...] = ()
    operators: dict[str, int] = {}  # how often each is used
    details: dict[str, str] = {}  # what only this format has
    metadata: dict[str, str] = {}  # what the model's makers noted in it

    @property
    def damage(self) -> str:
        """The problem, unless the format is unknown: a user's runtime may have one of its own."""
        return self.problem if self.format != UNKNOWN else ""

    def truncated(self, missing: int, place: str) -> Self:
        problem = f"the file is cut short in {place}: at least {missing} bytes are missing"
        return self.but(state=State.TRUNCATED, problem=problem, missing_bytes=missing)

    def corrupt(self, problem: str) -> Self:
        return self.but(state=State.CORRUPT, problem=f"the file is corrupt: {problem}")


def counted(operators: Iterable[str]) -> dict[str, int]:
    return dict(sorted(Counter(operators).items()))


def precision_of(weight_types: Iterable[str], *, integer_arithmetic: bool = False) -> str:
    """A model's precision, in the words of `--precision`."""
    if integer_arithmetic:
        return "int8"
    present = set(weight_types)
    return next((name for dtype, name in _STORED_AS.items() if dtype in present), "fp32")
