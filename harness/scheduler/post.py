"""What a run needs of a device, whether that is plugged in here or served by another host."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from harness.core.device import Device, DeviceFacts
from harness.core.errors import LabError
from harness.devices.connection import Connection
from harness.scheduler.attempt import Attempt, Order
from harness.scheduler.lease import Claim


class Post(Protocol):
    device: Device
    down: LabError | None  # until `revive`, its cases get this at once

    def facts(self, claim: Claim) -> DeviceFacts: ...

    def perform(
        self, order: Order, claim: Claim, folder: Path, on_progress: Callable[[int], None]
    ) -> Attempt:
        """Run the order under the device's lease. A LabError means that it never began."""

    def revive(self) -> bool: ...

    def connection(self) -> Connection: ...

    def disconnect(self) -> None: ...
