"""A compiled cache: what a runtime prepares from a model for one chip, kept for the next load."""

from pathlib import Path

from harness.core.data import Choice, Frozen
from harness.core.device import DeviceFacts

CACHE_FILE = "model.hcc"

# The origins that are no device's name.
OWN = "own"  # the device starts with none, and makes its own
HOST = "host"  # this machine makes it, for the case's device


class CacheUse(Frozen):
    """The cache that a case's loads are given."""

    origin: str  # OWN, HOST, the device that made it, or the name of a file of the user's
    file: Path | None = None  # None for OWN and HOST, and where a device could not make it
    soc: str | None = None  # in place of the device's own name for its chip
    keep: bool = False  # leave the cache, as the case leaves it, among the case's logs


class CacheState(Choice):
    """What a load did with the cache, from the least to the most."""

    USED = "used"
    BUILT = "built"  # there was none
    REBUILT = "rebuilt"  # it was refused


class Chip(Frozen):
    """What a cache is made for."""

    abi: str
    soc: str | None = None  # None where it is not known
    cpu_features: tuple[str, ...] = ()

    @classmethod
    def of(cls, facts: DeviceFacts, soc: str | None = None) -> "Chip":
        return cls(abi=facts.abi, soc=soc or facts.soc, cpu_features=facts.cpu_features)
