"""The first bad version or commit."""

from collections.abc import Sequence
from functools import partial

from harness.adapters.registry import adapter_class
from harness.campaigns.bisect.search import Method, Search, bisect
from harness.campaigns.session import Settings
from harness.campaigns.target import Target
from harness.core.case import Case
from harness.core.errors import UsageError
from harness.core.record import Record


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
    """The known builds from one to the other, oldest first, each with what is known of it."""
    runtime, other = (adapter_class(spec.partition("@")[0]) for spec in (good, bad))
    if runtime and runtime is other:
        line = runtime.releases()
        if good in line and bad in line:
            if line.index(good) > line.index(bad):
                raise UsageError(f"--good {good} is newer than --bad {bad}. Swap them.")
            return dict.fromkeys(line[line.index(good) : line.index(bad) + 1], "")
        if found := runtime.between(good, bad):
            return found
    return {good: "", bad: "the next known; list any others with --between"}
