"""What a result is evidence of: the content of everything that could have changed it."""

import re

from harness.core.data import Frozen
from harness.core.digest import digest_of

Digests = dict[str, str]
"""Each thing's name, in the words of a report, and the digest of its content."""

UNKNOWN = "?"
"""In place of the digest of a file that changed while it was in use."""

_SYSTEM = re.compile(
    r"/(apex|system|system_ext|product|vendor|odm|etc|bin|sbin|lib\w*|usr/(?!local/)\w+)/"
    r"|.*/lib\w*/python3[\d.]*/|.*/(bin/python[\d.]*|libpython[^/]*)$"
)
_INSTALLED = re.compile(r".*/(site|dist)-packages/")
_CACHED = re.compile(
    r"(.*/\.cache|/var/cache|/run)/(?!.*\.(py|so)[\d.]*$)"
)  # as a driver's kernels


class DeviceState(Frozen):
    """What a device is at one moment, and what some of its files hold."""

    identity: Digests
    files: dict[str, str | None] | None  # by path; None for one that is missing


class Fingerprint(Frozen):
    """A pass speaks for another case only if every part of this is the same.

    A case that ended on the host has no workload, and nothing of its device but the name.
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

    @property
    def files(self) -> Digests:
        """What the worker loaded, by path."""
        folders = (self.loaded or {}).items()
        return {f"{folder}/{name}": it for folder, names in folders for name, it in names.items()}

    def on(self, state: DeviceState) -> "Fingerprint":
        """With the parts that only the device knows."""
        loaded: dict[str, Digests] = {}
        for path, digest in sorted((state.files or {}).items()):
            folder, _, name = path.rpartition("/")
            loaded.setdefault(folder, {})[name] = digest or UNKNOWN
        seen = state.files is not None
        return self.but(device=self.device | state.identity, loaded=loaded if seen else None)

    def path_in(self, other: "Fingerprint", path: str) -> str:
        """Where a loaded file lies in another copy of the build."""
        if self.home and other.home and path.startswith(f"{self.home}/"):
            return other.home + path.removeprefix(self.home)
        return path


def brief(digest: str) -> str:
    """Enough of a digest to tell two contents apart: a result may list hundreds."""
    return digest[:20]


def is_system_file(path: str) -> bool:
    """Whether a file is the device's own, as its C library and its Python are, and no build's."""
    return bool(_SYSTEM.match(path) or _CACHED.match(path)) and not _INSTALLED.match(path)
