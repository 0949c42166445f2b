"""What can run a model on the host, to give its goldens. Each file here is one reference.

They are all imported by every run, so each imports numpy and its runtime only when it loads.
"""

import inspect
import pkgutil
from functools import cache
from importlib import import_module

from harness.models.references.base import Reference


def references_for(model_format: str) -> list[Reference]:
    """Those that run the format, in the order in which they are asked."""
    return [each for each in _all() if model_format in each.formats]


@cache
def _all() -> list[Reference]:
    modules = [import_module(f"{__name__}.{it.name}") for it in pkgutil.iter_modules(__path__)]
    found = [
        each()
        for module in modules
        for _, each in inspect.getmembers(module, inspect.isclass)
        if issubclass(each, Reference) and each.__module__ == module.__name__ and each.formats
    ]
    return sorted(found, key=lambda each: (each.cost, each.name))
