"""Stopping a run promptly, and still reporting what it has found."""

import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class CancelledError(Exception):
    """The run was asked to stop before this case could start."""


@contextmanager
def signals_set(cancel: threading.Event) -> Iterator[None]:
    """Turn the first Ctrl-C or SIGTERM into `cancel`. A second Ctrl-C ends the process."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def stop(_number: int, _frame: object) -> None:
        cancel.set()
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    # nohup asks us to ignore SIGHUP, and that stands.
    wanted = [n for n in _SIGNALS if n != signal.SIGHUP or signal.getsignal(n) != signal.SIG_IGN]
    before = {number: signal.signal(number, stop) for number in wanted}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def in_background(work: Callable[[], T]) -> Future[T]:
    """Start `work` on a thread that does not keep the process alive."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def unless_cancelled(future: Future[T], cancel: threading.Event) -> T:
    while not cancel.is_set():
        # Ctrl-C also kills a compiler that we wait for, and that failure is not a result.
        if wait([future], timeout=0.1).done and not cancel.is_set():
            return future.result()
    raise CancelledError
