"""Opening a device by its entry."""

import threading

from harness.core.device import Device, Transport
from harness.core.errors import LabError
from harness.devices.connection import Connection
from harness.devices.link import Link
from harness.devices.local import LocalLink


def connect(device: Device, *, cancel: threading.Event | None = None) -> Connection:
    """Reach and probe a device, or raise a LabError. `cancel` ends any wait for it to come back."""
    return Connection(device, open_link, cancel or threading.Event())


def open_link(device: Device) -> Link:
    if device.served_by:
        raise LabError(
            f"{device.name}: this needs its shell, which only {device.served_by} has. "
            "Run the command there, without shared.yaml."
        )
    device.hide_secrets()
    # A transport's library takes a quarter of a second to import, so only its users pay.
    match device.transport:
        case Transport.ADB:
            from harness.devices.adb import AdbLink

            return AdbLink(device)
        case Transport.SSH:
            from harness.devices.ssh import SshLink

            return SshLink(device)
        case Transport.LOCAL:
            return LocalLink(device)
