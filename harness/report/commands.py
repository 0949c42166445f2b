"""The commands that a report offers for a case."""

import shlex

from harness.core.compiled import HOST, OWN
from harness.core.result import Result
from harness.core.run import Run


def repeat(run: Run, result: Result) -> str:
    """Runs the case again. A matrix's command needs no database, so it works on any machine."""
    case, typed = result.case, run.invocation
    if run.kind != "matrix" or not typed.suite:
        return _of_stored_case("repro", run, result)
    maker = [case.cache.origin] if case.cache and case.cache.origin not in (OWN, HOST) else []
    flags = [
        ("--suite", typed.suite),
        *_files(run),
        *(("--model", model) for model in typed.models),
        *([("--seed", str(run.seed))] if run.seed else []),
        *(("--device", name) for name in dict.fromkeys((case.device, *maker))),
        ("--cell", case.id),
    ]
    return shlex.join(["harness", "matrix", *(word for flag in flags for word in flag)])


def investigate(run: Run, result: Result) -> str:
    """Looks for what the failure needs, and for its smallest form."""
    return _of_stored_case("investigate", run, result)


def retract(run: Run, result: Result) -> str:
    return shlex.join(["harness", "retract", run.id, result.case.id, "--reason", "WHY"])


def _of_stored_case(command: str, run: Run, result: Result) -> str:
    flags = (word for flag in _files(run) for word in flag)
    return shlex.join(["harness", command, run.id, result.case.id, *flags])


def _files(run: Run) -> list[tuple[str, str]]:
    named = {"--devices": run.invocation.devices, "--catalog": run.invocation.catalog}
    return [(flag, path) for flag, path in named.items() if path]
