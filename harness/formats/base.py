"""What the harness needs to know of a format."""

import re
from abc import ABC, abstractmethod
from enum import Enum, auto
from pathlib import Path

from harness.formats.inspection import Inspection


class Role(Enum):
    SOURCE = auto()  # what a framework exports, and converters read
    CONVERTED = auto()  # a runtime's own file, which its worker loads as it is
    WEIGHTS = auto()  # a companion of a model
    CACHE = auto()  # what a runtime has prepared from a model


class FileFormat(ABC):
    """One format. Every run imports all of them, so import heavy packages inside the methods."""

    name: str
    """As catalogs, adapters and reports spell it."""

    suffixes: tuple[str, ...] = ()
    """In lower case. They find the model in a folder; the content says what it is."""

    mark: bytes | None = None
    """A pattern for a file's start. A format with none is told by its suffix, after all others."""

    role: Role = Role.CONVERTED

    runtime: str | None = None
    """The runtime whose own format it is, as `--build` names it."""

    stamped: bool = False
    """Whether a file's `converter_version` is a release of `runtime`."""

    rearranges: bool = False
    """Whether its converters rename, reorder or transpose a source's tensors."""

    def recognises(self, start: bytes, path: Path) -> bool:
        """Whether a file is of this format, whole or not, going by its first 512 bytes."""
        if self.mark is None:
            return path.suffix.lower() in self.suffixes
        return bool(re.match(self.mark, start, re.DOTALL))

    def is_named_like(self, path: Path) -> bool:
        """Whether a file in a folder is meant as a model of this format."""
        return path.suffix.lower() in self.suffixes

    def companions(self, path: Path) -> list[Path]:
        """The model's other files, whether or not they are there. They travel beside it."""
        return []

    def joined(self, path: Path) -> Path:
        """The file to use in place of `path`, for a format whose companions cannot travel."""
        return path

    @abstractmethod
    def inspect(self, data: bytes, path: Path) -> Inspection:
        """What `data`, the content of `path`, holds. Damage is a result, and never an error."""

    def build_for(self, found: Inspection) -> str | None:
        """The spec of the build that runs a file when the user names none."""
        return self.runtime

    def misfit(self, found: Inspection, abi: str, place: str) -> str:
        """Why no build of its runtime can run this file on that ABI and place, if that is so."""
        return ""

    def found(self, data: bytes) -> Inspection:
        """What is known before anything is read."""
        return Inspection(format=self.name, size=len(data))
