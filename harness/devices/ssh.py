"""Boards, over SSH. Files go through `cat`, which needs no SFTP and is faster than it."""

import contextlib
import io
import logging
import os
import socket
import subprocess
import threading
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import PurePosixPath
from shlex import quote
from typing import BinaryIO

import paramiko

from harness.core.device import Device
from harness.core.errors import LabError, UsageError
from harness.devices.link import UNAUTHORIZED, UNREACHABLE, Completed, timed_out
from harness.devices.ssh_config import Hop, route
from harness.devices.ssh_host_keys import HostKeyPolicy

# It logs the failures that it also raises, and with no handler Python prints their tracebacks.
logging.getLogger("paramiko").addHandler(logging.NullHandler())

_DIAL_DEADLINE = 6.0
_LOGIN_DEADLINE = 30.0
_WINDOW = 2**31 - 1  # so that unread standard error can never hold up standard output
_BROKEN = (paramiko.SSHException, EOFError, OSError)


class SshLink:
    default_workdir = "~/.cache/harness-device"

    def __init__(self, device: Device) -> None:
        self._name = device.name
        self._clients: list[paramiko.SSHClient] = []
        self._socket: socket.socket | None = None  # the first hop's: closing it ends every wait
        self._proxy: subprocess.Popen[bytes] | None = None
        hops = route(device)
        try:
            for hop in hops:
                self._log_in(hop, _password(device) if hop is hops[-1] else None)
        except BaseException:
            self.close()
            raise

    def run(self, command: str, timeout: float, stdin: bytes = b"") -> Completed:
        return self._execute(command, io.BytesIO(stdin), timeout)

    def send(self, source: BinaryIO, remote: str, timeout: float) -> Completed:
        folder = quote(str(PurePosixPath(remote).parent))
        # What cannot be written is still read, so that the sender gets to hear the reason.
        command = (
            f"{{ [ -d {folder} ] || mkdir -p {folder}; }} && cat >{quote(remote)} "
            "|| { cat >/dev/null; exit 1; }"
        )
        return self._execute(command, source, timeout)

    def close(self) -> None:
        self._hang_up()
        while self._clients:
            _close(self._clients.pop().close)
        if self._socket:
            self._socket.close()
        if self._proxy:
            self._proxy.kill()
            self._proxy.wait()

    def _hang_up(self) -> None:
        if self._socket:
            with contextlib.suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)

    @property
    def _transport(self) -> paramiko.Transport:
        transport = self._clients[-1].get_transport() if self._clients else None
        if transport is None:
            raise EOFError
        return transport

    @contextlib.contextmanager
    def _deadline(self, timeout: float) -> Iterator[None]:
        """Several of paramiko's waits have no limit, and end only when the connection does."""
        expired = threading.Event()

        def expire() -> None:
            expired.set()
            self._hang_up()

        timer = threading.Timer(timeout, expire)
        timer.daemon = True
        timer.start()
        try:
            yield
        except _BROKEN:
            if expired.is_set():
                raise timed_out(self._name, timeout) from None
            raise
        finally:
            timer.cancel()

    def _execute(self, command: str, source: BinaryIO, timeout: float) -> Completed:
        try:
            with self._deadline(timeout), self._transport.open_session(_WINDOW) as channel:
                channel.exec_command(command)
                while chunk := source.read(1 << 16):
                    channel.sendall(chunk)
                channel.shutdown_write()
                stdout = b"".join(iter(lambda: channel.recv(1 << 20), b""))
                stderr = b"".join(iter(lambda: channel.recv_stderr(1 << 20), b""))
                status = channel.recv_exit_status()
                # No status means either a death by signal, or a connection that is gone.
                if status < 0 and not (channel.eof_received and self._transport.is_active()):
                    raise EOFError
                return Completed(status % 256, stdout, stderr)
        except _BROKEN as error:
            raise LabError(
                f"{self._name}: the SSH connection dropped ({str(error) or 'closed'}). "
                "Check the board's power and network.",
                kind=UNREACHABLE,
            ) from None

    def _dial(self, hop: Hop) -> socket.socket | paramiko.Channel:
        if self._clients:
            tunnel = self._transport.open_channel(
                "direct-tcpip", (hop.host, hop.port), ("127.0.0.1", 0), timeout=_DIAL_DEADLINE
            )
            # paramiko's thread closes it, and dies with a traceback if the jump host went first.
            tunnel.close = partial(_close, tunnel.close)  # type: ignore[method-assign]
            return tunnel
        if hop.proxy_command:
            self._socket, theirs = socket.socketpair()
            with theirs:
                self._proxy = subprocess.Popen(
                    ["sh", "-c", f"exec {hop.proxy_command}"],
                    stdin=theirs.fileno(),
                    stdout=theirs.fileno(),
                    start_new_session=True,
                )
        else:
            self._socket = socket.create_connection((hop.host, hop.port), _DIAL_DEADLINE)
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return self._socket

    def _log_in(self, hop: Hop, password: str | None) -> None:
        place = f"{hop.user}@{hop.host}:{hop.port}"
        for key in hop.keys:
            if not key.is_file():
                raise UsageError(f'{self._name}: there is no key {key}. Correct "key".')
        client, host_keys = paramiko.SSHClient(), HostKeyPolicy(self._name, hop)
        client.set_missing_host_key_policy(host_keys)
        try:
            with self._deadline(_LOGIN_DEADLINE):
                way = self._dial(hop)
                self._clients.append(client)
                try:
                    client.connect(
                        hop.host,
                        hop.port,
                        hop.user,
                        password,
                        sock=way,
                        key_filename=[str(key) for key in hop.keys],
                        look_for_keys=not hop.keys,
                        banner_timeout=_DIAL_DEADLINE,
                        transport_factory=host_keys.transport,
                    )
                except paramiko.SSHException:
                    if not _awaits_login(client):
                        raise
                    # ssh tries this and paramiko does not. Many boards have an empty password.
                    self._transport.auth_none(hop.user)
        except (*_BROKEN, ValueError) as error:
            # paramiko raises whatever its last way of logging in did, of any type.
            if isinstance(error, paramiko.AuthenticationException) or _awaits_login(client):
                raise LabError(
                    f'{self._name}: {place} refused the login. Check "user" and "key"; a key with '
                    'a passphrase needs ssh-agent or "password_env".',
                    kind=UNAUTHORIZED,
                ) from None
            raise LabError(
                f"{self._name}: cannot reach {place} ({str(error) or 'closed'}). "
                "Check the board's power and network, and that its SSH server runs.",
                kind=UNREACHABLE,
            ) from None


def _close(close: Callable[[], None]) -> None:
    with contextlib.suppress(*_BROKEN):
        close()


def _awaits_login(client: paramiko.SSHClient) -> bool:
    transport = client.get_transport()
    return bool(transport and transport.is_active() and transport.initial_kex_done)


def _password(device: Device) -> str | None:
    if device.password_env and device.password_env not in os.environ:
        # What does not look like a variable's name may be the password, put there by mistake.
        name = device.password_env if device.password_env.isupper() else 'its "password_env"'
        raise UsageError(f"{device.name}: set {name}, the variable that holds its password.")
    return os.environ[device.password_env] if device.password_env else None
