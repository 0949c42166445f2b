"""What a run needs of a device, whether that is plugged in here or served by another host."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Protocol, TypeVar

from harness.agent.prepared import Prepared
from harness.core.device import Device, DeviceFacts
from harness.core.errors import LabError
from harness.core.fingerprint import DeviceState
from harness.devices.connection import Connection
from harness.scheduler.leases.lease import Requester
from harness.scheduler.observe.attempt import Attempt

T = TypeVar("T")


class Runner(Protocol):
    device: Device
    down: LabError | None  # until `revive`, its cases get this at once

    def facts(self, requester: Requester) -> DeviceFacts: ...

    def perform(
        self,
        prepared: Prepared,
        requester: Requester,
        folder: Path,
        on_progress: Callable[[int], None],
    ) -> Attempt:
        """Run the case under the device's lease. A LabError means that it never began."""

    def revive(self) -> bool: ...

    def ask(self, question: Callable[[Connection], T], requester: Requester) -> T:
        """The answer to a question that is put to the device under its lease."""

    def state(self, paths: Collection[str], requester: Requester) -> DeviceState:
        """What the device and these of its files are now. It waits for no lease."""

    def disconnect(self) -> None: ...
