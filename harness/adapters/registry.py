"""From a build's spec, such as `intree@0.2` or `python:backend.py`, to its adapter.

A runtime named NAME is the adapter class in `NAME/adapter.py` here, or another package's.
"""

import re
from importlib import import_module
from importlib.metadata import entry_points
from inspect import isabstract
from pathlib import Path

from harness.adapters.base import Adapter
from harness.core.errors import unknown_name

GROUP = "harness.adapters"
"""The entry point group in which another package offers its own `Adapter` class."""


def resolve(spec: str) -> Adapter:
    name, *argument = re.split("[@:]", spec, maxsplit=1)
    if (adapter := adapter_class(name)) is None:
        raise unknown_name("build", name, {*_shipped(), *entry_points(group=GROUP).names})
    return adapter(argument[0] if argument else None)


def adapter_class(name: str) -> type[Adapter] | None:
    if name.lower() in _shipped():
        module = import_module(f"{GROUP}.{name.lower()}.adapter")
        return next(
            kind
            for kind in vars(module).values()
            if isinstance(kind, type) and kind.__module__ == module.__name__
            if issubclass(kind, Adapter) and not isabstract(kind)
        )
    offered = (point for point in entry_points(group=GROUP) if point.name.lower() == name.lower())
    return next((point.load() for point in offered), None)


def _shipped() -> list[str]:
    return [path.parent.name for path in Path(__file__).parent.glob("*/adapter.py")]
