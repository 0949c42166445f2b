"""Errors, typed by whose fault they are. Each says what failed, on what, why, and what to do."""

import sys
from collections.abc import Iterable
from difflib import get_close_matches
from enum import IntEnum


class ExitCode(IntEnum):
    OK = 0
    FAILED = 1
    USAGE = 2
    LAB = 3


class HarnessError(Exception):
    """Anything that the harness reports in words, without a traceback."""

    exit_code = ExitCode.LAB

    def __str__(self) -> str:
        from harness.core.secrets import redact  # `harness --help` need not wait for it

        return redact(super().__str__())


class UsageError(HarnessError):
    """The user's command or files are wrong."""

    exit_code = ExitCode.USAGE


class LabError(HarnessError):
    """A device, the network or a disk failed, so there is no verdict on the runtime."""

    def __init__(self, message: str, *, kind: str = "lab-fault", log: str = "") -> None:
        super().__init__(message)
        self.kind = kind
        self.log = log


class StageError(HarnessError):
    """The software under test failed on the host: an export, a compilation or a conversion."""

    exit_code = ExitCode.FAILED

    def __init__(self, message: str, *, log: str = "", crashed: bool = False) -> None:
        super().__init__(message)
        self.log = log
        self.crashed = crashed  # died or ran out of time, rather than refusing in words


class NotApplicableError(HarnessError):
    """The combination cannot exist, such as a precision that the build has no notion of."""


def require_posix() -> None:
    if sys.platform == "win32":
        raise UsageError(
            "the harness does not run on Windows itself. Run it in WSL 2, which `wsl --install` "
            "sets up."
        )


def unknown_name(what: str, name: str, valid: Iterable[str]) -> UsageError:
    """The error for a mistyped name, with the nearest valid one."""
    return UsageError(f'unknown {what} "{name}". {suggest(name, valid)}')


def suggest(name: str, valid: Iterable[str]) -> str:
    """A sentence or two that offer the nearest of the valid names, and list them."""
    names = {each.lower(): each for each in sorted(valid)}
    if not names:
        return "None is defined."
    nearest = get_close_matches(name.lower(), names, n=1, cutoff=0.4)
    guess = f'Did you mean "{names[nearest[0]]}"? ' if nearest else ""
    return f"{guess}Valid: {', '.join(names.values())}."
