"""What goes wrong in real labs, done on purpose to the emulated one."""

import contextlib
import signal
from collections.abc import Iterator

import psutil

from harness.lab import phone, shared
from harness.lab.lab import Lab

_SERVERS = ("adb", "adbd", "sshd", "dropbear", "sshd-session", "sshd-auth")


def processes(lab: Lab, service: str) -> list[psutil.Process]:
    """Everything that runs on a device, or as a phone's `server` or one of `shared.SERVICES`."""
    servers = {each.server: f"{each.name}/server" for each in (phone.PIXEL, phone.QUIRKY)}
    folder = lab.folder / servers.get(service, service)
    root = lab.process()
    for supervisor in root.children() if root else ():
        for sandbox in supervisor.children():
            with contextlib.suppress(psutil.Error):
                marks = {str(folder / name) for name in ("boot_id", "db", "passwd", "devices.yaml")}
                if marks.intersection(sandbox.cmdline()):
                    return [sandbox, *sandbox.children(recursive=True)]
    return []


def kill_server(lab: Lab, service: str) -> None:
    """Drop every connection. The server is back within a second.

    As on Android, what adbd started dies with it; what an SSH server started does not.
    """
    _signal(_servers(lab, service), signal.SIGKILL)


@contextlib.contextmanager
def frozen_server(lab: Lab, service: str) -> Iterator[None]:
    """Connections stay open, and nothing crosses them. The device's own programs go on."""
    servers = _servers(lab, service)
    _signal(servers, signal.SIGSTOP)
    try:
        yield
    finally:
        _signal(servers, signal.SIGCONT)


def _servers(lab: Lab, service: str) -> list[psutil.Process]:
    if service in shared.SERVICES:
        return processes(lab, service)
    found = []
    for process in processes(lab, service):
        with contextlib.suppress(psutil.Error):
            if process.exe().rpartition("/")[2] in _SERVERS:
                found.append(process)
    return found


def _signal(targets: list[psutil.Process], number: signal.Signals) -> None:
    for process in targets:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(number)
