"""Which cores a benchmark's workers may use."""

import re
from collections.abc import Sequence
from contextlib import suppress

from harness.campaigns.session import Session
from harness.core.case import Case
from harness.core.errors import LabError, UsageError

_RANGE = r"(\d{1,3})(?:-(\d{1,3}))?"


def pinned(session: Session, cases: Sequence[Case], cpus: str) -> list[Case]:
    """`auto` gives a case the fastest cores, one for each thread.

    A phone may take one of them offline at any time, and then the next fastest stands in.
    """
    if cpus.lower() == "any":
        return list(cases)
    named = () if cpus.lower() == "auto" else cores(cpus)
    offered = {name: _offered(session, name) for name in {case.device for case in cases}}
    for device, usable in offered.items():
        if usable and (missing := set(named) - set(usable)):
            raise UsageError(
                f"--cpus: {device} offers the cores {tuple(sorted(usable))}, not {min(missing)}."
            )

    def pin(case: Case) -> Case:
        if "power_mode" in case.scenario.options and not named:
            return case  # the mode chooses its own
        chosen = named or sorted(offered[case.device][: case.threads])
        return case.but(scenario=case.scenario.but(cpus=chosen, spare_cpus=not named))

    return list(map(pin, cases))


def cores(text: str) -> tuple[int, ...]:
    """From the kernel's spelling: `0,4-7`."""
    ranges = [range(int(a), int(b or a) + 1) for a, b in re.findall(_RANGE, text)]
    if not (re.fullmatch(f"{_RANGE}(, *{_RANGE})*", text.strip()) and all(ranges)):
        raise UsageError(f'--cpus "{text}" should be auto, any, or cores such as 0,4-7.')
    return tuple(sorted({core for each in ranges for core in each}))


def _offered(session: Session, device: str) -> tuple[int, ...]:
    """The fastest first."""
    with suppress(LabError):  # the first start meets the same fault, and records it
        return session.scheduler.facts(device).cpus
    return ()
