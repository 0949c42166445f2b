"""What the harness needs from a reference."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from enum import IntEnum
from typing import TYPE_CHECKING, Any, TypeAlias

from harness.core.model import Source

if TYPE_CHECKING:
    from numpy.typing import NDArray

Array: TypeAlias = "NDArray[Any]"
Feed: TypeAlias = Mapping[str, Array]
Infer: TypeAlias = Callable[[Feed], list[Array]]

_LONGEST_REASON = 400


class RejectedError(Exception):
    """A reference cannot load the model, or cannot run it on these inputs."""


class UnavailableError(Exception):
    """A reference cannot be installed on this host just now."""

    def __init__(self, title: str, cause: Exception) -> None:
        super().__init__(title)
        self.title, self.cause = title, cause


class Cost(IntEnum):
    """References are asked in this order, until two agree."""

    QUICK = 0
    PLAIN = 1
    INSTALLED = 2  # its first use installs it
    SLOW = 3
    LAST_RESORT = 4  # only to settle a dispute, or where the only answer is not independent


class Reference(ABC):
    name: str
    formats: tuple[str, ...] = ()
    cost: Cost = Cost.PLAIN

    shares_kernels_with: tuple[str, ...] = ()
    """The runtimes of which it is not independent, by `Build.runtime`."""

    gives_goldens: bool = True
    """False if it may only tell which shapes a model takes."""

    def title(self, source: Source) -> str:
        """As a result names it, with any version that its answers depend on. It loads nothing."""
        return self.name

    @abstractmethod
    def load(self, source: Source) -> AbstractContextManager[Infer]:
        """A function from inputs to outputs. Loading and calling both raise `RejectedError`."""


@contextmanager
def rejecting() -> Iterator[None]:
    """Turn any error into a rejection, for a library whose errors have no base of their own."""
    try:
        yield
    except Exception as error:
        raise RejectedError(in_brief(str(error) or type(error).__name__)) from None


def in_brief(message: str) -> str:
    return " ".join(message.split())[:_LONGEST_REASON]
