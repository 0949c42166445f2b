"""Each trial says what holds; or else what is lost, and the cure."""

import hashlib
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from shlex import quote
from typing import NamedTuple

from harness.core.device import Screen
from harness.core.toolchain import Libc, compile_program
from harness.devices import screen
from harness.devices.connect import connect
from harness.devices.connection import CASES, Connection
from harness.devices.link import Completed

_SOURCES = Path(__file__).parent
_PATIENCE = 10.0
_LOCK_SCREEN_SECONDS = 12.0  # a locked phone goes dark after ten
_COARSEST_NANOSECONDS = 10_000
_DRIFT = 0.05
_SEGMENTATION_FAULT = 11  # on every Linux


class Assumption(NamedTuple):
    name: str
    holds: bool
    text: str  # our own words, which name no unit, address or path
    said: str = ""  # the device's, which may


def try_assumptions(connection: Connection) -> Iterator[Assumption]:
    """Call it under the device's lease."""
    trials: tuple[Callable[[Connection], Iterator[Assumption]], ...]
    trials = (_hashing, _detaching, _screen, _clock, _gauges, _page_size, _library, _crash)
    for trial in trials:
        yield from trial(connection)


def _hashing(connection: Connection) -> Iterator[Assumption]:
    folder, content = connection.make_folder(CASES, "file"), bytes(range(256)) * 256
    try:
        connection.write(f"{folder}/file", content)
        (digest,) = connection.digests([f"{folder}/file"]).values()
        done = connection.run(f"cd {quote(folder)} && sha256sum file && stat -L -c %Z file")
    finally:
        connection.remove_folder(folder)
    if digest != hashlib.sha256(content).hexdigest():
        text = "a file changes on its way, so nothing can be staged. Check the cable and storage."
        yield Assumption("hashing", False, text)
    elif done.status:
        text = (
            "it has no sha256sum, or no `stat -L`. Files are still checked, but each case takes "
            "longer to start. Android has both from version 8; on a board, install coreutils."
        )
        yield Assumption("hashing", False, text, done.complaint)
    else:
        yield Assumption("hashing", True, "files are checked on the device")


def _detaching(connection: Connection) -> Iterator[Assumption]:
    probe = connection.stage({"probe": _probe(connection)})
    folder = connection.make_folder(CASES, "log", "go")
    try:
        with connect(connection.device) as other:
            other.spawn([f"{probe}/probe", "await", "go"], cwd=folder, log=f"{folder}/log")
        time.sleep(0.3 if connection.facts.emulated else 2)  # for the end of a login to strike
        connection.write(f"{folder}/go", b"")
        deadline = time.monotonic() + _PATIENCE
        while not (said := connection.read(f"{folder}/log")) and time.monotonic() < deadline:
            time.sleep(0.05)
    finally:
        connection.remove_folder(folder)
    if b"alive" in said:
        yield Assumption("detaching", True, "a program outlives the connection that started it")
    else:
        text = (
            "a program does not outlive the connection that started it, so a dropped one loses the "
            "case. On a board with systemd, set KillUserProcesses=no in logind.conf."
        )
        yield Assumption("detaching", False, text, said.decode(errors="replace").strip())


def _screen(connection: Connection) -> Iterator[Assumption]:
    if not connection.facts.android:
        return
    with connection.awake():
        time.sleep(0 if connection.facts.emulated else _LOCK_SCREEN_SECONDS)
    lost = "so its times count for no latency gate of a sign-off."
    match connection.facts.screen:
        case Screen.ON:
            yield Assumption("screen", True, "it stays on")
        case Screen.OFF:
            yield Assumption("screen", False, f"it does not stay on, {lost} {screen.CURE}")
        case _:
            text = f"`dumpsys power` does not say whether it is on, {lost} Please report this."
            yield Assumption("screen", False, text)


def _clock(connection: Connection) -> Iterator[Assumption]:
    readings, times = [], []
    for pause in (0.5, 0):
        times.append(time.monotonic())
        done = connection.call(_probe(connection), "clock")
        times.append(time.monotonic())
        if done.status:
            text = "a program cannot read it, so nothing can be timed. Please report this."
            yield Assumption("clock", False, text, done.complaint)
            return
        readings.append([int(word) for word in done.text.split()[-2:]])
        time.sleep(pause)
    (first, step), (second, _) = readings
    least, most = times[2] - times[1], times[3] - times[0]
    if not least * (1 - _DRIFT) <= (second - first) / 1e9 <= most * (1 + _DRIFT):
        text = "it does not keep pace with this machine's, so times are wrong. Turn off suspend."
        yield Assumption("clock", False, text)
    elif step > _COARSEST_NANOSECONDS:
        text = (
            f"its steps are of {step / 1e6:g} ms, so short times may be rounded. Use a kernel "
            "with CONFIG_HIGH_RES_TIMERS."
        )
        yield Assumption("clock", False, text)
    else:
        yield Assumption("clock", True, f"it keeps pace with this machine's, in steps of {step} ns")


def _gauges(connection: Connection) -> Iterator[Assumption]:
    for name, files in {
        "processor frequency": "/sys/devices/system/cpu/cpufreq/policy*/scaling_cur_freq",
        "temperature": "/sys/class/thermal/thermal_zone*/temp",
    }.items():
        if any(word.isdigit() for word in connection.run(f"cat {files}").text.split()):
            yield Assumption(name, True, "it can be read")
        else:
            text = (
                "it cannot be read, so reports show it as unknown, and cannot tell when the device "
                "throttles. Keep the device cool."
            )
            yield Assumption(name, False, text)


def _page_size(connection: Connection) -> Iterator[Assumption]:
    if size := connection.facts.page_size:
        rule = f"; a library must be linked with -z max-page-size={size}" if size > 4096 else ""
        yield Assumption("page size", True, f"{size // 1024} kB{rule}")
    else:
        text = (
            "it is unknown, so a library that is aligned to less is not refused beforehand. Link "
            "with -z max-page-size=65536."
        )
        yield Assumption("page size", False, text)


def _library(connection: Connection) -> Iterator[Assumption]:
    facts = connection.facts
    lost = "so it runs only static workers: no `library:` build and no OpenCL."
    if not (facts.bionic or facts.glibc):
        text = f"it has neither glibc nor Android's loader, {lost} Use a system image with glibc."
        yield Assumption("loading a library", False, text)
        return
    libc = Libc.ANDROID if facts.bionic else Libc.GLIBC
    loader, library = (
        compile_program(name, facts.abi, [_SOURCES / f"{name}.c"], flags=flags, libc=libc)
        for name, flags in {"loader": ["-ldl"], "library": ["-shared", "-fPIC"]}.items()
    )
    done = connection.call(loader, f"{connection.stage({'library.so': library})}/library.so")
    if _answer(done) == "42":
        yield Assumption("loading a library", True, f"a program that is linked to {libc} can")
    else:
        cure = "It needs Android 7, or glibc 2.27; if it has that, please report this."
        text = f"a program that is linked to {libc} cannot, {lost} {cure}"
        yield Assumption("loading a library", False, text, done.complaint)


def _crash(connection: Connection) -> Iterator[Assumption]:
    done = connection.call(_probe(connection), "crash")
    if _answer(done) == f"dying of {_SEGMENTATION_FAULT}":
        yield Assumption("reading a crash", True, "its signal and its last words arrive")
    else:
        text = (
            "its signal or its last words are lost, so crashes may be misnamed. Try without the "
            'device\'s "launcher".'
        )
        yield Assumption("reading a crash", False, text, done.complaint)
    if connection.facts.android:
        yield from _android_logs(connection)


def _android_logs(connection: Connection) -> Iterator[Assumption]:
    since, line = connection.health().clock, "doctor was here"
    connection.run(f"log -t harness {line}; sleep 0.2")
    if since and line in connection.system_logs(since).get("logcat.log", ""):
        yield Assumption("logcat", True, "the shell user's lines can be read")
    else:
        text = (
            "the shell user's lines cannot be read, so a failure comes without what Android wrote "
            'of it. Turn on "Logger buffer sizes" in the developer options.'
        )
        yield Assumption("logcat", False, text)
    if connection.run("ls /data/tombstones").status:
        text = "they cannot be read, so a crash has only logcat's stack. Android 15 allows it."
        yield Assumption("tombstones", False, text)
    else:
        yield Assumption("tombstones", True, "they can be read")


def _probe(connection: Connection) -> Path:
    return compile_program("probe", connection.facts.abi, [_SOURCES / "probe.c"])


def _answer(done: Completed) -> str:
    """The last line, since a login script or a launcher may have spoken first."""
    return done.text.strip().rpartition("\n")[2]
