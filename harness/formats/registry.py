"""The known formats: those in this folder, and those that other packages offer."""

from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from inspect import isabstract
from pathlib import Path
from pkgutil import iter_modules

from harness.core.model import Format
from harness.formats.base import FileFormat, Role

GROUP = "harness.formats"
"""The entry point group in which another package offers its own `FileFormat` class."""


@cache
def file_formats() -> tuple[FileFormat, ...]:
    """Other packages' come first, since some of our formats have only a faint mark."""
    offered = [point.load() for point in entry_points(group=GROUP)]
    modules = [f"{GROUP}.{each.name}" for each in iter_modules([str(Path(__file__).parent)])]
    shipped = [
        kind
        for module in map(import_module, modules)
        for kind in vars(module).values()
        if isinstance(kind, type) and kind.__module__ == module.__name__
        if issubclass(kind, FileFormat) and not isabstract(kind)
    ]
    return tuple(kind() for kind in (*offered, *shipped))


def all_formats() -> tuple[Format, ...]:
    """Every name that a catalog or a build may give."""
    return (*(Format(each.name) for each in file_formats()), Format.ARTIFACT)


def file_format(name: str) -> FileFormat | None:
    return next((each for each in file_formats() if each.name == name), None)


def is_converted(name: str) -> bool:
    """Whether a worker loads such a file as it is, as it does any that nobody knows."""
    known = file_format(name)
    return known is None or known.role != Role.SOURCE
