"""Which cores a benchmark's workers may use."""

import re
from collections.abc import Sequence
from contextlib import suppress

from harness.campaigns.session import Session
from harness.core.case import Case
from harness.core.errors import LabError, UsageError

_RANGE = r"(\d{1,3})(?:-(\d{1,3}))?"


def pinned(session: Session, cases: Sequence[Case], cpus: str) -> list[Case]:
    """`auto` gives a case the last cores, one for each thread: big cores are numbered last."""
    if cpus.lower() == "any":
        return list(cases)
    named = () if cpus.lower() == "auto" else cores(cpus)
    allowed = {name: _allowed(session, name) for name in {case.device for case in cases}}
    for device, offered in allowed.items():
        if offered and (missing := set(named) - set(offered)):
            raise UsageError(f"--cpus: {device} offers the cores {offered}, not {min(missing)}.")

    def pin(case: Case) -> Case:
        if "power_mode" in case.scenario.options and not named:
            return case  # the mode chooses its own
        chosen = named or allowed[case.device][-case.threads :]
        return case.but(scenario=case.scenario.but(cpus=chosen))

    return list(map(pin, cases))


def cores(text: str) -> tuple[int, ...]:
    """From the kernel's spelling: `0,4-7`."""
    ranges = [range(int(a), int(b or a) + 1) for a, b in re.findall(_RANGE, text)]
    if not (re.fullmatch(f"{_RANGE}(, *{_RANGE})*", text.strip()) and all(ranges)):
        raise UsageError(f'--cpus "{text}" should be auto, any, or cores such as 0,4-7.')
    return tuple(sorted({core for each in ranges for core in each}))


def _allowed(session: Session, device: str) -> tuple[int, ...]:
    with suppress(LabError):  # the first start meets the same fault, and records it
        status = session.scheduler.ask(device, lambda it: it.run("cat /proc/self/status")).text
        if found := re.search(r"Cpus_allowed_list:\s*([\d,-]+)", status):
            # The list may name cores that could be plugged in, and are not.
            online = session.scheduler.ask(
                device, lambda it: it.run("cat /sys/devices/system/cpu/online")
            )
            usable = set(cores(found[1])) & set(cores(found[1] if online.status else online.text))
            return tuple(sorted(usable))
    return ()
