"""What happens on the device: lanes, pacing, faults, and the checks on them."""

from harness.core.build import Capability
from harness.core.data import Frozen, Seconds


class Scenario(Frozen):
    name: str
    description: str = ""
    duration: Seconds = 0  # under load; every sample is run at least once where this is 0
    share: float = 1  # its part of a suite's duration
    lanes: int = 1
    vary_shapes: bool = False

    @property
    def needs(self) -> frozenset[Capability]:
        """A build that lacks one of these skips the scenario."""
        return frozenset()


class Suite(Frozen):
    description: str = ""
    duration: Seconds = 30
    scenarios: tuple[Scenario, ...]


ONCE = Scenario(name="once", description="One lane loads the model and runs each sample once.")
