"""A run's progress: a live line for each device on a terminal, a line for each case in a log."""

import threading
from collections import Counter
from collections.abc import Sequence
from typing import Self

from rich.progress import (
    MofNCompleteColumn,
    Progress,
    SpinnerColumn,
    TaskID,
    TextColumn,
    TimeElapsedColumn,
)

from harness.cli.terminal import console, safe
from harness.core.case import Case
from harness.core.result import Outcome, Result, Status
from harness.scheduler.watcher import Watcher


class LiveProgress(Watcher):
    def __init__(self) -> None:
        self._display = Progress(
            SpinnerColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.description}", markup=False),
            console=console(),
            transient=True,
            redirect_stdout=False,
            disable=not console().is_interactive,
        )
        self._lines: dict[str, TaskID] = {}
        self._totals: Counter[str] = Counter()
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._display.live.stop()

    def planned(self, cases: Sequence[Case]) -> None:
        self._display.start()
        self._totals.update(case.device for case in cases)
        for device, total in self._totals.items():
            self._display.update(self._line(device), total=total)

    def began(self, case: Case) -> None:
        self._display.update(self._line(case.device), description=safe(case.id))

    def counted(self, case: Case, inferences: int) -> None:
        description = f"{safe(case.id)}: {inferences:,} inferences"
        self._display.update(self._line(case.device), description=description)

    def ended(self, result: Result) -> None:
        device = result.case.device
        self._display.update(self._line(device), advance=1, description=device)
        tried = result.outcome != Outcome.NOT_RUN
        if result.status == Status.FAIL or (tried and not console().is_interactive):
            console().print(safe(f"{result.status:5} {result.case.id}"))
        with self._lock:
            if self._display.finished:  # leave the screen to whatever is printed next
                self._display.live.stop()

    def _line(self, device: str) -> TaskID:
        with self._lock:
            if device not in self._lines:
                self._lines[device] = self._display.add_task(device)
            return self._lines[device]
