"""What a result is evidence of: the content of everything that could have changed it."""

from harness.core.data import Frozen
from harness.core.digest import digest_of

Digests = dict[str, str]
"""Each thing's name, in the words of a report, and the digest of its content."""


class Fingerprint(Frozen):
    """A pass speaks for another case only if every part of this is the same.

    The parts are empty from the step on at which a case ended.
    """

    build: Digests = {}
    artifact: Digests = {}
    device: Digests = {}
    settings: Digests = {}  # threads, place, seed and the version of the checks
    workload: Digests = {}
    scenario: Digests = {}
    # The files that the worker loaded on the device, beyond those that the harness put there:
    # by folder and name, since most share a few folders. None where they could not be seen.
    loaded: dict[str, Digests] | None = None
    home: str | None = None  # the folder of a build that runs where it lies

    @property
    def sha256(self) -> str:
        return digest_of(self)

    @property
    def setup_sha256(self) -> str:
        """The same for every scenario of one build and artifact on one device."""
        return digest_of((self.build, self.artifact, self.device, self.settings))
