"""The order of a runtime's versions."""

from collections.abc import Iterable

from packaging.version import InvalidVersion, Version

from harness.core.build import Build
from harness.core.result import Result

Rank = tuple[str, Version, bool]
"""The runtime, the version, and whether it is a working tree, which follows its own release."""


def ranks(results: Iterable[Result]) -> dict[str, Rank | None]:
    """Each converter and runtime as its suite names it, oldest first. A commit has no rank."""
    builds: dict[str, Build | None] = {}
    for result in results:
        case = result.case
        for name, build in ((case.converter, result.converter), (case.build, result.build)):
            if name:
                builds[name] = builds.get(name) or build
    found = {name: _rank(build.spec if build else name, build) for name, build in builds.items()}
    ranked = {name: rank for name, rank in found.items() if rank}
    return {name: found[name] for name in (*sorted(ranked, key=ranked.__getitem__), *found)}


def _rank(spec: str, build: Build | None) -> Rank | None:
    runtime, _, version = spec.partition("@")
    try:
        if version:
            # A commit's hash may be all digits; a release has a dot.
            return (runtime, Version(version), False) if "." in version else None
        return (runtime, Version(build.version), True) if build else None
    except InvalidVersion:
        return None
