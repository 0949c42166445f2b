"""The first bad version or commit."""

from collections.abc import Sequence
from functools import partial

from harness.adapters.intree.trees import commits, releases
from harness.adapters.paddlelite.adapter import RELEASES as PADDLELITE_RELEASES
from harness.campaigns.bisect.search import Method, Search, bisect
from harness.campaigns.session import Settings
from harness.campaigns.target import Target
from harness.core.case import Case
from harness.core.errors import UsageError
from harness.core.record import Record

_WORKING_TREE = "intree"


def bisect_builds(
    target: Target,
    settings: Settings,
    method: Method,
    *,
    good: str,
    bad: str,
    between: Sequence[str] = (),
    runtime: str | None = None,
) -> Record:
    """Each candidate is converter and runtime, unless `runtime` or the target's converter stays."""
    if runtime and target.converter:
        raise UsageError("with both --build and --converter fixed, nothing is left to bisect.")
    if good == bad:
        raise UsageError(f"{good} cannot be both --good and --bad.")
    return bisect(target, settings, method, partial(_search, (good, *between, bad), runtime))


def _search(given: Sequence[str], runtime: str | None, search: Search) -> None:
    for spec in given:
        search.session.preparer.adapter(spec)  # a mistyped one is not merely untestable
    ends = [search.session.catalog.builds.get(spec, spec) for spec in given]
    candidates = history(*ends) if len(given) == 2 else dict.fromkeys(given, "")
    specs = list(candidates)
    names = [f"{spec} ({about})" if about else spec for spec, about in candidates.items()]

    def case_at(index: int) -> Case:
        if runtime:
            return search.case.but(build=runtime, converter=specs[index])
        return search.case.but(build=specs[index])

    if boundary := search.first_bad(names, case_at):
        if boundary.bad == 0:
            found = f"{names[0]} is not good: it fails in the same way. Give an older --good."
        else:
            found = f"The first bad {'converter' if runtime else 'build'} is {names[boundary.bad]}."
        search.sentences += [found, search.evidence(boundary, names)]


def history(good: str, bad: str) -> dict[str, str]:
    """The known builds from one to the other, oldest first, with each commit's subject."""
    lines = (
        [*(f"intree@{version}" for version in releases()), _WORKING_TREE],
        [f"paddlelite@{version}" for version in PADDLELITE_RELEASES],
    )
    for line in lines:
        if good in line and bad in line:
            if line.index(good) > line.index(bad):
                raise UsageError(f"--good {good} is newer than --bad {bad}. Swap them.")
            return dict.fromkeys(line[line.index(good) : line.index(bad) + 1], "")
    if all(spec.partition("@")[0] == _WORKING_TREE for spec in (good, bad)):
        return _commits(good, bad)
    return {good: "", bad: "the next known; list any others with --between"}


def _commits(good: str, bad: str) -> dict[str, str]:
    start, end = (spec.partition("@")[2] or "HEAD" for spec in (good, bad))
    found = {f"intree@{commit}": subject for commit, subject in commits(start, end).items()}
    if bad == _WORKING_TREE:
        found[bad] = "the working tree"
    if not found:
        raise UsageError(
            f"git knows no commit after {start} and up to {end} that changes harness/runtime. "
            "Run in the checkout, and give two releases or two commits, the older as --good."
        )
    return {good: "", **found}
