"""Phones, through an adb server."""

import io
import os
import re
import secrets
import stat
import struct
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import BinaryIO

import adbutils

from harness.core.device import PROPERTIES, Device
from harness.core.errors import LabError
from harness.devices.adb_server import Address, ensure_server, server_address, talking
from harness.devices.link import UNAUTHORIZED, UNREACHABLE, Completed
from harness.devices.probing import read_properties

_DEADLINE = 6.0  # for a question to the server, or about a phone's properties
_CHUNK = 64 * 1024  # the most that adb's file protocol takes at once
_LONGEST_COMMAND = 65_000  # bytes; a request gives its length in four hexadecimal digits
_CURES = {
    "unauthorized": "Unlock the phone and accept the debugging prompt.",
    "authorizing": "Unlock the phone and accept the debugging prompt.",
    "no permissions": "Add a udev rule for it (Debian: android-sdk-platform-tools-common).",
    "offline": "Plug it in again, or run `adb reconnect offline`.",
    "connecting": "Wait a moment; if it stays so, check the cable or the network.",
}


@dataclass(frozen=True)
class Phone:
    """One line of `adb devices`."""

    serial: str
    state: str

    @property
    def ready(self) -> bool:
        return self.state == "device"

    def complaint(self, name: str) -> LabError:
        cure = _CURES.get(self.state, "Start Android on it.")
        refused = self.state in ("unauthorized", "authorizing", "no permissions")
        return LabError(
            f'{name}: adb reports "{self.state}" for {self.serial}. {cure}',
            kind=UNAUTHORIZED if refused else UNREACHABLE,
        )


def attached(name: str, server: Address) -> list[Phone]:
    ensure_server(server)
    with talking(name, server, _DEADLINE) as client, client.make_connection() as conversation:
        # adbutils' own list drops the states that have a space in them.
        conversation.send_command("host:devices")
        conversation.check_okay()
        lines = [line.partition("\t") for line in conversation.read_string_block().splitlines()]
    return [Phone(serial, state.split(" (")[0].split(";")[0]) for serial, _, state in lines]


def properties(name: str, server: Address, phone: Phone) -> dict[str, str]:
    return read_properties(_shell(name, server, phone.serial, "getprop", _DEADLINE).text)


class AdbLink:
    default_workdir = "/data/local/tmp/harness"

    def __init__(self, device: Device) -> None:
        self._name = device.name
        self._server = server_address(device)
        self._serial = _find(device, self._server)

    def run(self, command: str, timeout: float) -> Completed:
        if len(command.encode()) > _LONGEST_COMMAND:
            script = f"{self.default_workdir}-{secrets.token_hex(4)}.sh"
            if (sent := self.send(io.BytesIO(command.encode()), script, timeout)).status:
                return sent
            command = f'eval "$(cat {script}; rm {script})"'
        return _shell(self._name, self._server, self._serial, command, timeout)

    def send(self, source: BinaryIO, remote: str, timeout: float) -> Completed:
        # adbutils' push sends 4 kB at a time, and loses the reason for a failure.
        def packet(word: bytes, data: bytes) -> bytes:
            return struct.pack("<4sI", word, len(data)) + data

        with (
            talking(self._name, self._server, timeout) as client,
            _transport(client, self._serial, "sync:") as sync,
        ):
            sync.send(packet(b"SEND", f"{remote},{stat.S_IFREG | 0o644}".encode()))
            while chunk := source.read(_CHUNK):
                sync.send(packet(b"DATA", chunk))
            sync.send(struct.pack("<4sI", b"DONE", int(time.time())))
            word, size = struct.unpack("<4sI", sync.read_exact(8))
            return Completed(0) if word == b"OKAY" else Completed(1, stderr=sync.read_exact(size))

    def close(self) -> None:
        """Nothing stays open: each call is a conversation of its own."""


def _transport(client: adbutils.AdbClient, serial: str, service: str) -> adbutils.AdbConnection:
    conversation = client.make_connection()
    try:
        for request in (f"host:transport:{serial}", service):
            conversation.send_command(request)
            conversation.check_okay()
    except BaseException:
        conversation.close()
        raise
    return conversation


def _shell(name: str, server: Address, serial: str, command: str, timeout: float) -> Completed:
    with talking(name, server, timeout) as client:
        # Only version 2 of the protocol tells a finished command from a lost phone. Where there
        # is none, adbutils would go on with version 1.
        phone = client.device(serial)
        if "shell_v2" not in phone.get_features().split(","):
            raise LabError(
                f"{name}: the adbd of {serial} is older than Android 7's, and gives no exit "
                "status. If it is a Linux board, reach it over SSH."
            )
        done = phone.shell2(f"exec </dev/null\n{command}", encoding=None, v2=True)
    return Completed(done.returncode, done.stdout, done.stderr)


def _find(device: Device, server: Address) -> str:
    """The serial of the one phone that the entry means."""
    phones = attached(device.name, server)
    wanted = device.serial or device.address or os.environ.get("ANDROID_SERIAL")
    if device.address:
        wanted = serial_at(device.address)
        if Phone(wanted, "device") not in phones:
            phones = _dial(device.name, server, wanted)
    candidates = [phone for phone in phones if wanted in (None, "", phone.serial)]
    found = [phone.serial for phone in candidates if phone.ready and _fits(device, server, phone)]
    if len(found) == 1:
        return found[0]
    if found:
        raise LabError(
            f'{device.name}: {len(found)} phones fit ({", ".join(found)}). Pick one with "serial" '
            "or ANDROID_SERIAL; `harness devices scan` writes an entry for each."
        )
    for phone in candidates:
        if not phone.ready:
            raise phone.complaint(device.name)
    asked = {"serial": wanted, **device.match} if wanted else device.match
    seen = ", ".join(phone.serial for phone in phones) or "none"
    raise LabError(
        f"{device.name}: no phone{_having(asked)} is attached (adb sees {seen}). Plug it in with "
        "USB debugging on, or try an emulated one: `harness lab run -- harness ...`.",
        kind=UNREACHABLE,
    )


def serial_at(address: str) -> str:
    """What adb calls the phone at a host, an IPv6 address or an mDNS name, with a port or not."""
    if re.fullmatch(r"[0-9a-fA-F]*(:[0-9a-fA-F]*){2,}", address):
        address = f"[{address}]"
    return address if re.search(r"(:\d+|\._tcp\.?)$", address) else f"{address}:5555"


def _having(asked: Mapping[str, str]) -> str:
    pairs = " and ".join(f'{key} "{value}"' for key, value in asked.items())
    return pairs and f" with {pairs}"


def _dial(name: str, server: Address, address: str) -> list[Phone]:
    with talking(name, server, _DEADLINE) as client:
        client.disconnect(address)  # or adb waits ten seconds before it tries a known one again
        answer = client.connect(address)
    phones = attached(name, server)
    if address not in (phone.serial for phone in phones):
        raise LabError(
            f"{name}: adb {answer}. Check that wireless debugging is on, and its port, "
            "which changes each time that it starts.",
            kind=UNREACHABLE,
        )
    return phones


def _fits(device: Device, server: Address, phone: Phone) -> bool:
    try:
        return not device.match or matches(device.match, properties(device.name, server, phone))
    except LabError:
        return False  # somebody else's frozen phone must not stop this one


def matches(match: Mapping[str, str], has: Mapping[str, str]) -> bool:
    def plain(text: str) -> str:
        return text.replace("_", " ").casefold()  # `adb devices -l` shows Pixel_8

    return all(
        plain(has.get(PROPERTIES.get(key, key), "")) == plain(value) for key, value in match.items()
    )
