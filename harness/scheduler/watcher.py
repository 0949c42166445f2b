"""How a front door follows a run while it goes on."""

from collections.abc import Sequence

from harness.core.case import Case
from harness.core.result import Result


class Watcher:
    """Ignores everything. The methods are called from the devices' threads."""

    def planned(self, cases: Sequence[Case]) -> None:
        """These cases have joined the run."""

    def began(self, case: Case) -> None:
        """The case is being prepared."""

    def counted(self, case: Case, inferences: int) -> None:
        """The device has made this many inferences so far."""

    def ended(self, result: Result) -> None:
        """The result is stored."""
