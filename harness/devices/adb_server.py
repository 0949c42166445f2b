"""The adb server: found where adb's own variables say, with a deadline on each conversation."""

import os
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import adbutils

from harness.core.device import Device
from harness.core.errors import LabError, UsageError
from harness.devices.link import UNREACHABLE, timed_out

_HERE = ("127.0.0.1", "localhost", "::1")
_START_DEADLINE = 8

Address = str | tuple[str, int]  # a Unix socket's path, or a host and a port


def server_address(device: Device) -> Address:
    environment = os.environ
    host = (
        environment.get("ANDROID_ADB_SERVER_ADDRESS")
        or environment.get("ANDROID_ADB_SERVER_HOST")
        or _HERE[0]
    )
    spec = (
        device.adb_server
        or environment.get("ADB_SERVER_SOCKET")
        or f"tcp:{host}:{environment.get('ANDROID_ADB_SERVER_PORT') or 5037}"
    )
    scheme, _, rest = spec.partition(":")
    host, _, port = rest.rpartition(":")
    if scheme in ("localfilesystem", "local"):
        return rest
    if scheme == "localabstract":
        return f"\0{rest}"
    if scheme == "tcp" and port.isdigit() and int(port) < 65536:
        return host.strip("[]") or _HERE[0], int(port)
    raise UsageError(
        f'{device.name}: "{spec}" is not the address of an adb server. Write "adb_server" or '
        "ADB_SERVER_SOCKET like tcp:HOST:PORT or localfilesystem:PATH."
    )


class _Socket(socket.socket):
    """adbutils times each read alone, and takes a partial `send` for a whole one."""

    deadline = 0.0

    def recv(self, size: int, flags: int = 0, /) -> bytes:
        self._arm()
        return super().recv(size, flags)

    def send(self, data: Any, flags: int = 0, /) -> int:
        self._arm()
        self.sendall(data, flags)
        return len(data)

    def _arm(self) -> None:
        self.settimeout(max(self.deadline - time.monotonic(), 1e-6))


class _Conversation(adbutils.AdbConnection):  # type: ignore[misc]
    def __init__(self, address: Address, deadline: float) -> None:
        self._address = address
        self._deadline = deadline
        super().__init__("", 0)

    def _safe_connect(self) -> socket.socket:
        try:
            return self._connect()
        except OSError as error:  # such as no route to its host, which is no fault of a phone's
            raise ConnectionRefusedError from error

    def _connect(self) -> socket.socket:
        patience = min(5, max(self._deadline - time.monotonic(), 1e-3))
        if isinstance(self._address, str):
            with socket.socket(socket.AF_UNIX) as plain:
                plain.settimeout(patience)
                plain.connect(self._address)
                ours = _Socket(fileno=plain.detach())
        else:
            ours = _Socket(fileno=socket.create_connection(self._address, patience).detach())
            ours.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        ours.deadline = self._deadline
        return ours

    def close(self) -> None:
        self.conn.close()  # adbutils would sleep first, for longer than a command takes


class _Client(adbutils.AdbClient):  # type: ignore[misc]
    def __init__(self, address: Address, timeout: float) -> None:
        super().__init__(_HERE[0], 1)  # never used: `make_connection` is ours
        self._address = address
        self._deadline = time.monotonic() + timeout

    def make_connection(self, timeout: float | None = None) -> _Conversation:
        return _Conversation(self._address, self._deadline)


@contextmanager
def talking(name: str, address: Address, timeout: float) -> Iterator[Any]:
    """An adbutils client that is good for `timeout` seconds, and whose failures are LabErrors."""
    try:
        yield _Client(address, timeout)
    except (adbutils.AdbTimeout, TimeoutError):
        raise timed_out(name, timeout) from None
    except ConnectionRefusedError:
        place = address.replace("\0", "@") if isinstance(address, str) else "{}:{}".format(*address)
        raise LabError(
            f"{name}: no adb server answers at {place}. Start it with `adb start-server`, or "
            "try an emulated phone: `harness lab run -- harness ...`.",
            kind=UNREACHABLE,
        ) from None
    except (adbutils.AdbError, EOFError, OSError) as error:
        raise LabError(
            f"{name}: adb lost the phone ({error}). Check the cable, and `adb devices`.",
            kind=UNREACHABLE,
        ) from None


def ensure_server(address: Address) -> None:
    """Start this machine's server if it is not running, as any adb command would."""
    if isinstance(address, str) or address[0] not in _HERE:
        return
    try:
        socket.create_connection(address, 1).close()
    except OSError:
        unset = ("ADB_SERVER_SOCKET", "ANDROID_ADB_SERVER_ADDRESS")
        try:
            subprocess.run(
                [adbutils.adb_path(), "-P", str(address[1]), "start-server"],
                env={key: value for key, value in os.environ.items() if key not in unset},
                capture_output=True,
                timeout=_START_DEADLINE,
                start_new_session=True,
            )
        except (adbutils.AdbError, OSError, subprocess.TimeoutExpired) as error:
            raise LabError(
                f"cannot start adb: {error}. Install Android's platform tools.", kind=UNREACHABLE
            ) from None
