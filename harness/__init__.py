"""A device-lab test harness for on-device inference. docs/python-api.md describes these names."""

from importlib import import_module
from typing import TYPE_CHECKING

from harness.core.errors import ExitCode, HarnessError, LabError, UsageError, require_posix

if TYPE_CHECKING:
    from harness._api import (
        Results,
        bench,
        diagnose,
        inspect,
        matrix,
        results,
        run,
        runs,
        signoff,
        stress,
    )

__all__ = [
    "ExitCode",
    "HarnessError",
    "LabError",
    "Results",
    "UsageError",
    "bench",
    "diagnose",
    "inspect",
    "matrix",
    "results",
    "run",
    "runs",
    "signoff",
    "stress",
]


def __getattr__(name: str) -> object:
    # The command line and the pytest plugin import this package too, and must not wait for pandas.
    if name in __all__:
        require_posix()
        return getattr(import_module("harness._api"), name)
    raise AttributeError(f"module 'harness' has no attribute {name!r}")
