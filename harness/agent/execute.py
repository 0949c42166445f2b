"""One case on one device: start the agent there, follow its events, and clean up after it."""

import contextlib
import threading
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from shlex import quote

from harness.agent.journal import Journal
from harness.agent.plan import SECOND, stage_plan
from harness.agent.prepared import Prepared
from harness.agent.stacks import with_symbols
from harness.analysis.detectors.growth import is_growing
from harness.analysis.detectors.slowdown import is_slowing
from harness.core.compiled import CACHE_FILE
from harness.core.errors import LabError
from harness.core.files import replace_file
from harness.core.observation import Observation
from harness.core.scenario import Scenario
from harness.core.toolchain import compile_program
from harness.devices.connection import Connection

_SOURCES = Path(__file__).with_name("program")
_LOG = "agent.log"
_CANNOT_START = "the agent cannot start "
_NO_NUMPY = "No module named 'numpy'"
_QUIET = 1.5  # seconds without a pulse, after which we ask whether the agent lives
_SILENT = 120.0
_LONGEST_OVERTIME = 120.0


def agent_program(abi: str) -> Path:
    return compile_program("agent", abi, sorted(_SOURCES.glob("*.c")))


def execute(
    connection: Connection,
    prepared: Prepared,
    folder: Path,
    *,
    cancel: threading.Event | None = None,
    on_progress: Callable[[int], None] = lambda inferences: None,
) -> Observation:
    """What the case did. Its raw logs and saved tensors go into `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    remote = f"{connection.workdir}/cases/{uuid.uuid4().hex[:12]}"
    agent = connection.stage({"agent": agent_program(connection.facts.abi)})
    plan = stage_plan(connection, prepared, remote)
    journal = Journal(folder)
    with connection.awake():
        try:
            connection.write(f"{remote}/plan", plan.content)
            if plan.preparation:
                _prepare(connection, plan.preparation)
            argv = [f"{agent}/agent", f"{remote}/plan"]
            connection.spawn(argv, cwd=remote, log=f"{remote}/{_LOG}")
            _follow(connection, remote, prepared.case.scenario, journal, cancel, on_progress)
            tensors = connection.read(f"{remote}/tensors") if journal.has_tensors else b""
            if (
                prepared.case.cache
                and prepared.case.cache.keep
                and (made := connection.read(f"{remote}/{CACHE_FILE}"))
            ):
                replace_file(folder / CACHE_FILE, made)
        except LabError as error:
            if error.kind != "device-unreachable":  # else the next run there cleans up
                _clean(connection, remote, running=True)
            if not journal.shows_a_defect:  # which a retry of the case must not get to hide
                raise
            tensors = b""
        except BaseException:
            _clean(connection, remote, running=True)
            raise
        else:
            _clean(connection, remote, running=False)
    observation = journal.observation(prepared, tensors)
    _require_started(connection, prepared, observation)
    failures = [
        each.but(log=with_symbols(each.log, prepared.worker)) for each in observation.failures
    ]
    return observation.but(failures=failures)


def end_leftovers(connection: Connection) -> None:
    """End the agents that a dead run left on the device, and remove their files."""
    connection.run(
        f"""for folder in {quote(connection.workdir)}/cases/*; do
          [ -d "$folder" ] || continue
          {_IF_RUNNING} kill -KILL "$pid"
          rm -rf "$folder"
        done"""
    )


# The number may have passed to a stranger; only the case's own processes work in its folder.
_IF_RUNNING = f'read -r pid <"$folder/{_LOG}.pid" && [ "/proc/$pid/cwd" -ef "$folder" ] &&'


def _signal(connection: Connection, remote: str, name: str) -> bool:
    """Whether the agent was there to be signalled."""
    return not connection.run(f'folder={quote(remote)}; {_IF_RUNNING} kill -{name} "$pid"').status


def _clean(connection: Connection, remote: str, *, running: bool) -> None:
    """An agent's workers die with it. What cannot be removed now, `end_leftovers` will."""
    with contextlib.suppress(LabError):
        if running:
            _signal(connection, remote, "KILL")
        connection.run(f"rm -rf {quote(remote)}")


def _prepare(connection: Connection, commands: str) -> None:
    done = connection.run(commands, timeout=300)
    if done.status:
        raise _device_error(connection, "cannot copy the model", done.stderr)


def _device_error(
    connection: Connection, what: str, output: bytes, kind: str = "lab-fault"
) -> LabError:
    said = output.decode(errors="replace").strip()
    if "No space left" in said:
        kind, what = "disk-full", f"{what}; free some space in {connection.workdir}"
    message = f"{connection.device.name}: {what}" + (f" ({said[-300:]})." if said else ".")
    return LabError(message, kind=kind, log=said)


def _follow(
    connection: Connection,
    remote: str,
    scenario: Scenario,
    journal: Journal,
    cancel: threading.Event | None,
    on_progress: Callable[[int], None],
) -> None:
    began = heard = asked = time.monotonic()
    expected, orders, cancelled, gone = scenario.duration, 0, False, False
    while True:
        offset = journal.offset
        for file in journal.take(connection.read(f"{remote}/events", offset)):
            order, expected = _order(journal.so_far(), scenario, orders)
            connection.write(f"{remote}/{file}", f"{order}\n".encode())
            orders, began = orders + 1, time.monotonic()
        on_progress(journal.inferences)
        if journal.ended:
            if journal.so_far().ending == "cancelled" and not (cancel and cancel.is_set()):
                what = "something on it, such as a shutdown, stopped the agent"
                raise _device_error(connection, what, b"", "agent-lost")
            return
        now = time.monotonic()
        if journal.offset > offset:
            heard = now
        if gone or now - heard > _SILENT:
            what = "vanished" if gone else f"has said nothing for {_SILENT:.0f} s"
            log = connection.read(f"{remote}/{_LOG}")
            hint = "" if log else "; a phone does this when adbd restarts or memory runs out"
            raise _device_error(connection, f"the agent {what}{hint}", log, "agent-lost")
        if cancel and cancel.is_set() and not cancelled and journal.offset:
            cancelled, began = _signal(connection, remote, "TERM"), now
        if now - max(heard, asked) > _QUIET:
            gone, asked = not _signal(connection, remote, "0"), now  # then read once more
        # Often while an end is likely, and seldom in between: each look costs the device a little.
        elapsed = now - began
        distance = min(elapsed, abs(elapsed - expected))
        time.sleep(min(max(distance / 10, 0.003), 0.5))


def _order(observation: Observation, scenario: Scenario, earlier: int) -> tuple[str, float]:
    """What the agent should do now that time is up, and for how many seconds.

    What looks like a trend gets a second look before it is called a defect.
    """
    checks = scenario.trend_checks
    seconds = min(scenario.duration, _LONGEST_OVERTIME)
    if scenario.reload_every and not scenario.resident_lanes:
        # Loads leave time for few inferences, so a cache that inferences fill is given a spell of
        # nothing else.
        if not earlier and is_growing(observation, checks):
            return "fill {0:.0f} overtime {0:.0f}".format(seconds * SECOND), 2 * seconds
    elif earlier < 2 and is_growing(observation, checks):
        return f"overtime {seconds / 2 * SECOND:.0f}", seconds / 2
    return "control" if is_slowing(observation, checks) else "end", 0


def _require_started(connection: Connection, prepared: Prepared, observation: Observation) -> None:
    """An interpreter, a launcher or a core that the device lacks is no fault of the runtime's."""
    for failure in observation.failures:
        if failure.log.startswith("the agent cannot pin"):
            what = f"it does not offer the cpus {list(prepared.case.scenario.cpus)}"
            raise _device_error(connection, what, failure.log.encode(), "cpus-missing")
        ours = prepared.worker.argv[0].startswith("{dir}")
        if failure.log.startswith(_CANNOT_START) and not ours:
            raise LabError(
                f"{connection.device.name}: {failure.log.strip()}. Install it there, or name the "
                "right one with `python:` or `launcher:` in devices.yaml.",
                kind="program-missing",
            )
        if failure.call == "start" and _NO_NUMPY in failure.log:
            what = f"{prepared.worker.argv[0]} has no numpy; install it, or name another `python:`"
            raise _device_error(connection, what, b"", "program-missing")
