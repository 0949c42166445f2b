"""Trying on a device all that the harness assumes of one. No run is recorded."""

from collections.abc import Iterator, Sequence

from harness.agent.selftest import self_test
from harness.campaigns.doctor.remark import Condition, Remark, broken
from harness.campaigns.session import Session, Settings, open_session
from harness.core.case import Case
from harness.core.device import Device, DeviceFacts
from harness.core.errors import ExitCode, LabError
from harness.core.result import Status
from harness.core.scenario import ONCE
from harness.devices.assumptions.trials import Assumption, try_assumptions
from harness.devices.connection import Connection
from harness.report.wording import gpus
from harness.scheduler.fleet.reach import statuses

_MODEL = "ocr_rec"
# Those that thousands of devices share. A fact that is added later is not published unasked.
_ANONYMOUS_FACTS = {"abi", "emulated", "android", "model", "soc", "fingerprint", "api", "cores"}
_ANONYMOUS_FACTS |= {"cpus", "page_size", "memory_bytes", "cpu_features", "glibc", "bionic"}

_NO_FAULT = "that fault is inconclusive. Run it on another device, and not under qemu."
_HIDDEN = 'Try without a "launcher" that changes the user, and with /proc mounted as usual.'
# For each of the agent's own trials: its name, what it tries, and what is lost with the cure.
_AGENT = {
    "detach": ("session", "leave its shell's session", f"a dropped link may end a case. {_HIDDEN}"),
    "address-limit": ("memory limit", "limit a worker's memory", _NO_FAULT),
    "descriptor-limit": ("descriptor limit", "limit a worker's descriptors", _NO_FAULT),
    "write-limit": ("file size limit", "limit what a worker writes", _NO_FAULT),
    "pin": (
        "pinning",
        "pin a worker to a core",
        "a slowdown is inconclusive, and `bench` is noisier. Turn off power saving.",
    ),
    "usage": ("usage", "read a worker's memory", f"leaks are neither seen nor capped. {_HIDDEN}"),
    "maps": (
        "loaded files",
        "see what a worker loads",
        f"a sign-off cannot tell which libraries were tested. {_HIDDEN}",
    ),
    "children": (
        "child processes",
        "find a worker's children",
        f"their memory is not counted. {_HIDDEN}",
    ),
}


def examine_devices(wanted: Sequence[str], settings: Settings) -> Iterator[Remark]:
    with open_session("doctor", settings) as session:
        chosen = [session.devices[name] for name in session.select(wanted)]
        for seen in statuses(chosen, gpus=True):
            name = seen.name
            if seen.facts:
                yield from _described(session.devices[name], seen.facts)
            # An error's words may name an address, or any phone that is attached.
            if seen.trouble:
                text = seen.trouble.removeprefix(f"{name}: ")
                yield broken(name, text, anonymous=f"it is {seen.state}")
                continue
            try:
                yield from _assumptions(session.devices[name], session)
                yield _run_model(name, session)
            except LabError as error:
                text = str(error).removeprefix(f"{name}: ")
                yield broken(name, text, anonymous=f"the trials ended early: {error.kind}")


def _described(device: Device, facts: DeviceFacts) -> Iterator[Remark]:
    anonymous = f"transport {device.transport}, {_listed(facts, _ANONYMOUS_FACTS)}"
    shown = _listed(facts, {*_ANONYMOUS_FACTS, "unit", "free_bytes"} - {"cpu_features"})
    yield Remark(subject=device.name, text=shown, anonymous=anonymous)
    if found := gpus(facts):
        yield Remark(subject=device.name, text=found, anonymous=found)


def _assumptions(device: Device, session: Session) -> Iterator[Remark]:
    if device.served_by:
        text = f"its assumptions can be tried only on {device.served_by}, without shared.yaml."
        yield Remark(subject=device.name, condition=Condition.ABSENT, text=text)
        return
    found: list[Assumption] = []
    try:
        session.scheduler.ask(device.name, lambda connection: found.extend(_tried(connection)))
    finally:  # what was learnt before the device was lost may tell why it was
        yield from (_remark(device.name, each) for each in found)


def _tried(connection: Connection) -> Iterator[Assumption]:
    yield from try_assumptions(connection)
    for key, holds in self_test(connection).items():
        name, ability, loss = _AGENT[key]
        text = f"the agent can {ability}" if holds else f"the agent cannot {ability}, so {loss}"
        yield Assumption(name, holds, text)


def _remark(device: str, assumption: Assumption) -> Remark:
    text = f"{assumption.name}: {assumption.text}"
    return Remark(
        subject=device,
        condition=Condition.OK if assumption.holds else Condition.LIMITED,
        text=f"{text} ({' '.join(assumption.said.split())})" if assumption.said else text,
        anonymous=text,
    )


def _listed(facts: DeviceFacts, keys: set[str]) -> str:
    known = facts.model_dump(include=keys, exclude_defaults=True)
    return ", ".join(
        f"{key} {' '.join(map(str, value)) if isinstance(value, tuple) else value}"
        for key, value in known.items()
    )


def _run_model(name: str, session: Session) -> Remark:
    case = Case(device=name, model=session.catalog.model(_MODEL), scenario=ONCE)
    (result,) = session.probe([case])
    if result.status == Status.PASS:
        text = f"ran {_MODEL}: {result.metrics.checked} right answers"
        return Remark(subject=name, text=text, anonymous=text)
    said = " ".join(f"{each.message} {each.advice}".strip() for each in result.findings)
    kinds = ", ".join(each.kind for each in result.findings) or result.status
    code = ExitCode.FAILED if result.status == Status.FAIL else ExitCode.LAB
    return broken(name, said or result.reason, code, anonymous=f"did not run {_MODEL}: {kinds}")
