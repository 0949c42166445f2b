"""One device for the length of a run: its connection, and its leases."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from harness.agent.execute import end_leftovers
from harness.core.device import Device
from harness.core.errors import LabError
from harness.devices.connect import connect
from harness.devices.connection import Connection
from harness.scheduler.lease import lease


class Station:
    def __init__(self, device: Device, cancel: threading.Event) -> None:
        self._cancel = cancel
        self.device = device
        self._open = ExitStack()
        self._connection: Connection | None = None
        self._unreachable: LabError | None = None
        self._swept = False

    def connection(self) -> Connection:
        """A device that cannot be reached fails its other cases at once, not a time-out each."""
        if self._unreachable:
            raise self._unreachable
        if self._connection is None:
            try:
                self._connection = self._open.enter_context(
                    connect(self.device, cancel=self._cancel)
                )
            except LabError as error:
                self._unreachable = error
                raise
            self._swept = False
        return self._connection

    def disconnect(self) -> None:
        self._connection = None
        with suppress(LabError):
            self._open.close()

    @contextmanager
    def leased(self) -> Iterator[Connection]:
        connection = self.connection()
        with lease(self.device, connection.facts, self._cancel) as abandoned:
            if abandoned or not self._swept:
                end_leftovers(connection)
                self._swept = True
            with connection.awake():
                yield connection
