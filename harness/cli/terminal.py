"""What a person sees while a command works. All of it goes to standard error."""

import logging
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console


@cache
def console() -> "Console":
    from rich.console import Console

    # No markup: names and log lines are text, whatever brackets they hold.
    return Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def safe(text: str) -> str:
    """With no secret, and nothing that a terminal would obey. Further lines are indented."""
    from harness.core.secrets import redact
    from harness.report.text import printable

    return printable(redact(text)).replace("\r", "\\r").replace("\n", "\n  ")


def complain(message: str) -> None:
    console().print(f"error: {safe(message)}", style="red")


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            console().print(f"warning: {safe(record.getMessage())}", style="yellow")
        else:
            console().print(safe(record.getMessage()), style="dim")


def show_progress_messages() -> None:
    logger = logging.getLogger("harness")
    logger.setLevel(logging.INFO)
    logger.handlers = [_Messages()]
    # Libraries log the failures that they also raise, with tracebacks.
    logging.getLogger().addHandler(logging.NullHandler())
