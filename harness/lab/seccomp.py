"""What SELinux denies to Android's shell, as a seccomp program for the emulated phones."""

import errno
import platform
import struct
from typing import NamedTuple

from harness.core.errors import LabError


class _SystemCalls(NamedTuple):
    architecture: int  # its audit number
    socket: int
    prlimit: int
    links_and_fifos: tuple[int, ...]


_HOSTS = {
    "x86_64": _SystemCalls(0xC000003E, 41, 302, (86, 265, 133, 259)),
    "aarch64": _SystemCalls(0xC00000B7, 198, 261, (37, 33)),
}
_AF_VSOCK = 40
_X32 = 0x40000000
_LOAD, _EQUAL, _AT_LEAST, _GIVE = 0x20, 0x15, 0x35, 0x06

_Step = tuple[int, int, int, int]  # operation, steps skipped if true, and if false, operand
_ALLOW: _Step = (_GIVE, 0, 0, 0x7FFF0000)


def phone_filter() -> bytes:
    """No hard link or FIFO, no reading of another process's limits, and no vsock.

    adbd listens on vsock too, which a network namespace does not confine.
    """
    if platform.machine() not in _HOSTS:
        raise LabError(f"the emulated lab needs a host that is {' or '.join(_HOSTS)}.")
    calls = _HOSTS[platform.machine()]
    steps = [(_LOAD, 0, 0, 4), (_EQUAL, 1, 0, calls.architecture), _refuse(errno.ENOSYS)]
    steps += [(_LOAD, 0, 0, 0), (_AT_LEAST, 0, 1, _X32), _refuse(errno.ENOSYS)]
    for call in calls.links_and_fifos:
        steps += _if_called(call, _refuse(errno.EACCES))
    steps += _if_called(
        calls.socket, _argument(0), (_EQUAL, 0, 1, _AF_VSOCK), _refuse(errno.EAFNOSUPPORT), _ALLOW
    )
    steps += _if_called(
        calls.prlimit,
        *(_argument(0), (_EQUAL, 3, 0, 0)),  # the caller's own
        *(_argument(3), (_EQUAL, 1, 0, 0)),  # it only sets them
        *(_refuse(errno.EACCES), _ALLOW),
    )
    return b"".join(struct.pack("HBBI", *step) for step in (*steps, _ALLOW))


def _if_called(call: int, *steps: _Step) -> list[_Step]:
    return [(_EQUAL, 0, len(steps), call), *steps]


def _argument(number: int) -> _Step:
    return _LOAD, 0, 0, 16 + 8 * number


def _refuse(code: int) -> _Step:
    return _GIVE, 0, 0, 0x00050000 | code
