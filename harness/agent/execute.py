"""One case on one device: start the agent there, follow its events, and clean up after it."""

import contextlib
import threading
import time
from collections.abc import Callable
from pathlib import Path
from shlex import quote

from harness.agent.guarding import UNGUARDED
from harness.agent.journal import Journal
from harness.agent.lab_faults import lab_fault, runtimes_own
from harness.agent.plan import SECOND, WORK, stage_plan
from harness.agent.prepared import Prepared
from harness.agent.stacks import with_symbols
from harness.analysis.detectors.growth import is_growing
from harness.analysis.detectors.memory import REPORT
from harness.analysis.detectors.slowdown import is_slowing
from harness.analysis.judge import judge
from harness.core.compiled import CACHE_FILE
from harness.core.errors import LabError, NotApplicableError
from harness.core.files import replace_file
from harness.core.observation import Observation
from harness.core.scenario import Scenario
from harness.core.secrets import redact
from harness.devices import ownership
from harness.devices.connection import CASES, Connection
from harness.store.folders import announce

_LOG = "agent.log"
# All that the plan and the agent make in a case's folder. Anything else there is somebody's.
_FILES = (
    f"{_LOG} agent.pid plan events order-[0-9] inputs goldens tensors outputs "
    "sound-model next-model"
)
_FOLDERS = f"traces models {WORK}"
_REMOVE_ALL = f"rm -rf {_FILES} {_FOLDERS}"
# A dead run's folder has lain there unwatched, so inside its folders too only known files go. A
# copy of a model lists its files in the marker that was copied with them.
_REMOVE_KNOWN = f"""
rm -f {_FILES} traces/guard traces/*.[0-9]* {WORK}/{CACHE_FILE}
for copy in models/*; do
  [ -f "$copy/{ownership.MARKER}" ] || continue
  {{ read -r name; while IFS= read -r name; do
    case $name in */) rmdir "$copy/$name" ;; *) rm -f "$copy/$name" ;; esac
  done; }} <"$copy/{ownership.MARKER}"
  rm -f "$copy/{ownership.MARKER}"; rmdir "$copy"
done
rmdir {_FOLDERS}; true"""
_QUIET = 1.5  # seconds without a pulse, after which we ask whether the agent lives
_SILENT = 120.0
_SLOWEST_START = 20.0
_LONGEST_OVERTIME = 120.0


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
    journal, case = Journal(folder), prepared.case
    tensors, fault, running = b"", None, True
    with connection.awake():
        remote = connection.make_folder(CASES)
        try:
            _start(connection, prepared, remote)
            _follow(connection, remote, case.scenario, journal, cancel, on_progress)
            running = False
            tensors = connection.read(f"{remote}/tensors") if journal.has_tensors else b""
            keeps_cache = case.cache and case.cache.keep
            if keeps_cache and (made := connection.read(f"{remote}/{WORK}/{CACHE_FILE}")):
                replace_file(announce(folder / CACHE_FILE), made)
        except LabError as error:
            fault = error
        finally:
            if not (fault and fault.kind == "device-unreachable"):  # else the next run cleans up
                _clean(connection, remote, running=running)
            journal.close()
    observation = journal.observation(prepared, tensors)
    fault = fault or _set_up_fault(connection, observation)
    if case.scenario.guard:
        _require_guard(observation, fault)
    if fault:
        # A retry of the case must not get to hide a defect that has already shown.
        own = runtimes_own(observation)
        if not (own and judge(own, case, prepared.build.capabilities, prepared.place).findings):
            raise fault
        observation = own
    named = [it.but(log=with_symbols(it.log, prepared.worker)) for it in observation.failures]
    return observation.but(failures=named)


def recall(folder: Path) -> Observation | None:
    """What the events that `execute` kept there hold against the runtime, if it never returned.

    Only findings on it count: without any, the case has shown nothing.
    """
    observation = Journal.kept_in(folder).so_far()
    if observation.ending == "done" and not observation.failures:
        return observation  # whole, so its trends have had their second look
    return runtimes_own(observation)


def end_leftovers(connection: Connection) -> None:
    """End the agents that a dead run left on the device, and remove their files."""
    for remote in connection.own_folders(CASES):
        _clean(connection, remote, running=True, removal=_REMOVE_KNOWN)


def _start(connection: Connection, prepared: Prepared, remote: str) -> None:
    plan = stage_plan(connection, prepared, remote)
    connection.write(f"{remote}/plan", plan.content)
    if plan.commands:
        done = connection.run(" && ".join(plan.commands), timeout=300)
        if done.status:
            raise _device_error(connection, "cannot copy the case's files", done.stderr)
    connection.spawn([plan.agent, "plan"], cwd=remote, env=plan.env, log=f"{remote}/{_LOG}")


def _signal(connection: Connection, remote: str, name: str) -> bool:
    """Whether the agent was there to be signalled.

    Its number may have passed to a stranger, but only the agent holds its record (detach.h).
    """
    record = quote(f"{remote}/agent.pid")
    return not connection.run(
        f'read -r pid <{record} && [ "/proc/$pid/fd/9" -ef {record} ] && kill -{name} "$pid"'
    ).status


def _clean(
    connection: Connection, remote: str, *, running: bool, removal: str = _REMOVE_ALL
) -> None:
    """An agent's workers die with it. What cannot be removed now, `end_leftovers` will."""
    with contextlib.suppress(LabError):
        if running:
            _signal(connection, remote, "KILL")
        it = quote(remote)
        connection.run(
            f"{ownership.FUNCTIONS}ours {it} && (cd {it} && {{ {removal}; }}) && discard {it}"
        )


def _require_guard(observation: Observation, fault: LabError | None) -> None:
    """What only keeps the guard from working is no verdict. The other scenarios do without it."""
    if observation.unguarded:
        raise NotApplicableError(UNGUARDED)
    capped = any((it.kind, it.message) == ("cap", "memory") for it in observation.failures)
    if capped and not observation.mismatches:
        raise NotApplicableError("under the guard, the worker needs more memory than it may have")
    for failure in () if fault else observation.failures:
        if failure.call == "start" and REPORT not in failure.log:
            said = failure.log.strip().rpartition("\n")[2]
            raise NotApplicableError(f"the worker does not start under the guard: {said}")


def _set_up_fault(connection: Connection, observation: Observation) -> LabError | None:
    for failure in observation.failures:
        if found := lab_fault(failure, observation):
            kind, words = found
            return LabError(f"{connection.device.name}: {words}.", kind=kind, log=failure.log)
    return None


def _device_error(
    connection: Connection, what: str, output: bytes, kind: str = "lab-fault"
) -> LabError:
    said = redact(output.decode(errors="replace").strip())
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
            if gone and not journal.offset and now - began < _SLOWEST_START:
                gone = bool(connection.read(f"{remote}/{_LOG}"))  # it has yet to record itself
        # Often while an end is likely, and seldom in between: each look costs the device a little.
        elapsed = now - began
        distance = min(elapsed, abs(elapsed - expected))
        time.sleep(min(max(distance / 10, 0.001), 0.5))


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
