"""What a host is asked about one of its devices, other than to run a case."""

import threading
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

from harness.analysis.verdict import LabFault
from harness.core.data import Frozen
from harness.core.device import Device
from harness.core.errors import LabError
from harness.core.fingerprint import DeviceState
from harness.scheduler.fleet.local import LocalRunner
from harness.scheduler.leases.lease import Requester, Reservation
from harness.scheduler.leases.reservations import Release, change_here

WORKFLOW = "harness-request-1"  # the number changes with what is sent
ACTIVITY = "answer"


class HostRequest(Frozen):
    device: str
    change: Reservation | Release | None = None  # None asks for the device's state
    paths: tuple[str, ...] = ()  # with these of its files


class HostAnswer(Frozen):
    state: DeviceState | None = None
    reservation: Reservation | None = None  # that stands after the change
    fault: LabFault | None = None


def task_queue(host: str) -> str:
    """Not the device's, whose seats may all be taken by cases that wait for a release."""
    return f"harness-host-{host}"


@workflow.defn(name=WORKFLOW, sandboxed=False)
class RequestWorkflow:
    @workflow.run
    async def run(self, request: str, seconds: float) -> str:
        answer: str = await workflow.execute_activity(
            ACTIVITY,
            request,
            result_type=str,
            schedule_to_close_timeout=timedelta(seconds=seconds),
            retry_policy=RetryPolicy(maximum_attempts=1),
        )
        return answer


class Answerer:
    """The host's side, for one device. Its connection stays open, and remembers digests."""

    def __init__(self, device: Device) -> None:
        self._runner = LocalRunner(device, threading.Event())
        self._lock = threading.Lock()

    def answer(self, request: HostRequest) -> HostAnswer:
        try:
            if request.change:
                return HostAnswer(reservation=change_here(self._runner.device, request.change))
            return HostAnswer(state=self._state(request.paths))
        except LabError as error:
            return HostAnswer(fault=LabFault.of(error))

    def _state(self, paths: tuple[str, ...]) -> DeviceState:
        with self._lock:
            try:
                return self._runner.state(paths, Requester())
            except LabError:
                self._runner.disconnect()
                self._runner = LocalRunner(self._runner.device, threading.Event())
                raise
