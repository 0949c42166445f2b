"""Getting a device back: reconnect, then reboot, then cut its power, as far as its entry allows."""

import logging
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress

from harness.core.device import Device, Transport
from harness.core.errors import LabError
from harness.devices.connect import connect, open_link
from harness.devices.connection import Connection
from harness.devices.link import TIMEOUT, UNREACHABLE, Completed
from harness.devices.probing import BOOT_ID
from harness.devices.shell import DEADLINE, REBOOTED

log = logging.getLogger(__name__)

ABSENT = (UNREACHABLE, TIMEOUT, REBOOTED)  # the kinds of fault that waiting may cure

_POWER_DEADLINE = 120


def reach(
    device: Device, patience: float, cancel: threading.Event, *, old_boot: str | None = None
) -> Connection:
    """Connect, and go on trying for `patience` seconds. `old_boot` is a boot that has to end."""
    deadline, pause = time.monotonic() + patience, 0.1
    while True:
        try:
            connection = connect(device, cancel=cancel)
            if not old_boot or connection.facts.boot_id != old_boot:
                return connection
            connection.close()
            raise LabError(f"{device.name}: it did not restart when told to.", kind=UNREACHABLE)
        except LabError as error:
            if error.kind not in ABSENT or time.monotonic() + pause > deadline:
                raise
            if cancel.wait(pause):
                raise
        pause = min(2 * pause, 2)


def restart(device: Device, cancel: threading.Event, *, hard: bool = False) -> Connection | None:
    """The device after the gentlest restart that works; None if none does, or none is allowed.

    Call it only under the device's lease. With `hard`, the last allowed step is the only one.
    """
    steps = list(_steps(device))
    for step in steps[-1:] if hard else steps:
        if cancel.is_set():
            break
        try:
            return reach(device, device.boot, cancel, old_boot=step(device))
        except LabError as error:
            log.warning("%s", error)
    return None


def _steps(device: Device) -> Iterator[Callable[[Device], str | None]]:
    if device.reboot:
        yield _reboot
    if device.power_cycle:
        yield _power_cycle


def _reboot(device: Device) -> str | None:
    usual = "reboot" if device.transport == Transport.ADB else "sudo -n reboot || /sbin/reboot"
    with closing(open_link(device)) as link:
        boot_id = link.run(f"cat {BOOT_ID}", DEADLINE).text.strip()
        log.warning("%s: rebooting it", device.name)
        with suppress(LabError):  # it may go before it answers
            link.run(device.reboot if isinstance(device.reboot, str) else usual, DEADLINE)
    return boot_id


def _power_cycle(device: Device) -> None:
    log.warning("%s: cutting its power", device.name)
    try:
        subprocess.run(
            device.power_cycle,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_POWER_DEADLINE,
            start_new_session=True,  # a Ctrl-C between "off" and "on" would leave it off
            check=True,
        )
        return
    # The errors' own words would quote the command, which often holds a password.
    except subprocess.CalledProcessError as error:
        said = Completed(error.returncode, stderr=error.stderr).complaint
    except subprocess.TimeoutExpired:
        said = f"it did not end within {_POWER_DEADLINE} s"
    except OSError as error:
        said = f"cannot run {device.power_cycle[0]}: {error.strerror}"
    raise LabError(f'{device.name}: its "power_cycle" failed: {said}')
