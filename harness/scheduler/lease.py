"""One case at a time on each device, across all the `harness` processes of this machine."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import AcquireReturnProxy, FileLock

from harness.core.cache import home_dir, slug
from harness.core.device import Device, DeviceFacts, Transport
from harness.scheduler.cancel import CancelledError

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.02


@contextmanager
def lease(device: Device, facts: DeviceFacts, cancel: threading.Event) -> Iterator[bool]:
    """Hold the device. Gives True if its last holder died, and may have left processes there.

    The locks are the kernel's, so a killed process leaves none behind.
    """
    # Two names for one phone or board share a lease.
    unit = facts.unit if device.transport != Transport.LOCAL else None
    stem = home_dir() / "leases" / slug(f"{device.transport}-{unit or device.name}")
    stem.parent.mkdir(exist_ok=True)
    holder = stem.with_name(f"{stem.name}.holder")
    held = FileLock(f"{stem}.lock")
    # A waiter stands at the door, so the holder cannot slip back in between two of its cases.
    with _acquired(FileLock(f"{stem}.door"), cancel):
        if holder.exists():
            log.info("%s: waiting for another run's case to end", device.name)
        _acquired(held, cancel)
    try:
        abandoned = holder.exists()
        holder.write_text(f"{os.getpid()}\n")
        yield abandoned
        holder.unlink()
    finally:
        held.release()


def _acquired(lock: FileLock, cancel: threading.Event) -> AcquireReturnProxy:
    try:
        return lock.acquire(poll_interval=_POLL_SECONDS, cancel_check=cancel.is_set)
    except TimeoutError:
        raise CancelledError from None
