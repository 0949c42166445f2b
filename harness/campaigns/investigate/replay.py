"""One case of an earlier run, picked by name and run again."""

from collections.abc import Callable
from fnmatch import fnmatchcase

from harness.campaigns.investigate.experiments import shows
from harness.campaigns.session import Settings, open_session
from harness.core.errors import UsageError, suggest
from harness.core.record import Record
from harness.core.result import Result, Status
from harness.store.results import Store

SMALLEST = "smallest"  # the scenario that an investigation ends with


def pick(record: Record, name: str | None) -> Result:
    """The case with this id or scenario, or whose id holds this text; by default the first failure.

    Where a name fits several cases, a failure is meant.
    """
    tests: list[Callable[[Result], bool]] = [
        lambda it: it.case.id == name,
        lambda it: it.case.scenario.name == (name or SMALLEST),
        lambda it: fnmatchcase(it.case.id, f"*{name or ''}*"),
    ]
    fitting = next(filter(None, (list(filter(test, record.results)) for test in tests)), [])
    failed = [it for status in (Status.FAIL, Status.XFAIL) for it in fitting if it.status == status]
    if not name and not failed:
        raise UsageError(f"no case failed in run {record.run.id}. `harness runs` lists the runs.")
    ids = list(dict.fromkeys(it.case.but(repeat=0).id for it in failed or fitting))
    if name and not ids:
        known = [it.case.id for it in record.results]
        raise UsageError(f'run {record.run.id} has no case "{name}". {suggest(name, known):.600}')
    if name and len(ids) > 1:
        raise UsageError(f'"{name}" fits several cases. Name one of: {", ".join(ids[:8])}')
    return (failed or fitting)[0]


def kind_of(result: Result) -> str | None:
    """The failure that a rerun must show to count as the same."""
    kinds = (each.kind for each in result.findings if each.kind != "flaky")
    return next(kinds, None) if result.status in (Status.FAIL, Status.XFAIL) else None


def repro(
    run: str,
    name: str | None,
    settings: Settings,
    *,
    times: int = 1,
    device: str | None = None,
    build: str | None = None,
) -> Record:
    before = pick(Store().record(run), name)
    case = before.case.but(
        device=device or before.case.device, build=build or before.case.build, reruns=0, expect=None
    )
    with open_session("repro", settings) as session:
        results = session.execute([case.but(repeat=index) for index in range(times)])
        conclusions = changes_since(before, results[0]) if results and not build else []
        if kind := kind_of(before):
            seen = sum(shows(result, kind) for result in results)
            conclusions.append(f"{kind} showed again in {seen} of {len(results)} runs.")
        return session.finish(*conclusions)


def changes_since(before: Result, now: Result) -> list[str]:
    """A spec such as `intree` may name other files by now."""
    pairs = {"build": (before.build, now.build), "artifact": (before.artifact, now.artifact)}
    return [
        f"The {what} is not the one that ran then: its hash was {old.sha256[:12]}, "
        f"and is {new.sha256[:12]}."
        for what, (old, new) in pairs.items()
        if old and new and old.sha256 != new.sha256
    ]
