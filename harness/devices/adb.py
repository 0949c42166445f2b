"""Phones, through an adb server."""

import os
import re
import stat
import struct
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import BinaryIO

import adbutils

from harness.core.device import PROPERTIES, Device
from harness.core.errors import LabError
from harness.devices.adb_server import Address, ensure_server, server_address, talking
from harness.devices.link import UNAUTHORIZED, UNREACHABLE, Completed
from harness.devices.probing import BOOT_ID, read_properties, sections

_DEADLINE = 6.0  # for a question to the server, or about a phone's properties
_CHUNK = 64 * 1024  # the most that adb's file protocol takes at once
_STDIN, _STDOUT, _STDERR, _EXIT, _END_OF_STDIN = range(5)  # the packets of adb's shell protocol
_CURES = {
    "unauthorized": "Unlock the phone and accept the debugging prompt.",
    "authorizing": "Unlock the phone and accept the debugging prompt.",
    "no permissions": "Add a udev rule for it (Debian: android-sdk-platform-tools-common).",
    "offline": "Plug it in again, or run `adb reconnect offline`.",
    "connecting": "Wait a moment; if it stays so, check the cable or the network.",
}


@dataclass(frozen=True)
class AdbListing:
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


@dataclass(frozen=True)
class Phone:
    """One phone, which adb may list several times: by cable, by mDNS name and by address."""

    serials: tuple[str, ...]  # the steadiest first
    properties: Mapping[str, str]  # none, if it does not answer

    def fits(self, serial: str | None, match: Mapping[str, str]) -> bool:
        def plain(text: str) -> str:
            return text.replace("_", " ").casefold()  # `adb devices -l` shows Pixel_8

        has = self.properties
        return (not serial or serial in (*self.serials, has.get("ro.serialno"))) and all(
            plain(has.get(PROPERTIES.get(key, key), "")) == plain(value)
            for key, value in match.items()
        )


def attached(name: str, server: Address) -> list[AdbListing]:
    ensure_server(server)
    with talking(name, server, _DEADLINE) as client, client.make_connection() as conversation:
        # adbutils' own list drops the states that have a space in them.
        conversation.send_command("host:devices")
        conversation.check_okay()
        lines = [line.partition("\t") for line in conversation.read_string_block().splitlines()]
    return [AdbListing(serial, state.split(" (")[0].split(";")[0]) for serial, _, state in lines]


def distinct(name: str, server: Address, listings: Iterable[AdbListing]) -> list[Phone]:
    """The phones behind those listings that are ready."""
    phones: dict[object, Phone] = {}
    for listing in sorted((each for each in listings if each.ready), key=_steadiness):
        serial = listing.serial
        try:
            said = _shell(name, server, serial, f"getprop; echo @@boot; cat {BOOT_ID}", _DEADLINE)
        except LabError:
            said = Completed(1)  # somebody else's frozen phone must not stop this one
        has = read_properties(said.text)
        # All emulators of one version share a serial number, and so do some cheap phones.
        key = (has.get("ro.serialno") or serial, sections(said.text).get("boot"))
        earlier = phones[key].serials if key in phones else ()
        phones[key] = Phone((*earlier, serial), has)
    return list(phones.values())


def _steadiness(listing: AdbListing) -> tuple[bool, bool, str]:
    """A cable comes first, then an mDNS name, and last an address, whose port changes."""
    return is_address(listing.serial), "._tcp" in listing.serial, listing.serial


def is_address(serial: str) -> bool:
    return bool(re.fullmatch(r".+:\d+", serial))


class AdbLink:
    default_workdir = "/data/local/tmp/harness"

    def __init__(self, device: Device) -> None:
        self._name = device.name
        self._server = server_address(device)
        self._serial = _find(device, self._server)

    def run(self, command: str, timeout: float, stdin: bytes = b"") -> Completed:
        return _shell(self._name, self._server, self._serial, command, timeout, stdin)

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


def _shell(
    name: str, server: Address, serial: str, command: str, timeout: float, stdin: bytes = b""
) -> Completed:
    with talking(name, server, timeout) as client:
        # Only version 2 of the protocol tells a finished command from a lost phone.
        if "shell_v2" not in client.device(serial).get_features().split(","):
            raise LabError(
                f"{name}: the adbd of {serial} is older than Android 7's, and gives no exit "
                "status. If it is a Linux board, reach it over SSH.",
                kind="android-too-old",
            )
        # adbutils' own shell can neither send input nor end it.
        service = f"shell,v2,raw:{'' if stdin else 'exec </dev/null; '}{command}"
        with _transport(client, serial, service) as shell:
            for start in range(0, len(stdin), _CHUNK):
                chunk = stdin[start : start + _CHUNK]
                shell.send(struct.pack("<BI", _STDIN, len(chunk)) + chunk)
            if stdin:
                shell.send(struct.pack("<BI", _END_OF_STDIN, 0))
            said: defaultdict[int, bytearray] = defaultdict(bytearray)
            while not said[_EXIT]:
                kind, size = struct.unpack("<BI", shell.read_exact(5))
                said[kind] += shell.read_exact(size)
    return Completed(said[_EXIT][0], bytes(said[_STDOUT]), bytes(said[_STDERR]))


def _find(device: Device, server: Address) -> str:
    """The serial of the one phone that the entry means."""
    listings = attached(device.name, server)
    wanted = device.serial or device.address or os.environ.get("ANDROID_SERIAL")
    if device.address:
        wanted = serial_at(device.address)
        if AdbListing(wanted, "device") not in listings:
            listings = _dial(device.name, server, wanted)
    candidates = [listing for listing in listings if wanted in (None, "", listing.serial)]
    if len(candidates) == 1 and not device.match:
        found = [listing.serial for listing in candidates if listing.ready]
    else:
        # A phone that has left its cable is still known by its own serial number.
        phones = distinct(device.name, server, candidates or listings)
        found = [phone.serials[0] for phone in phones if phone.fits(wanted, device.match)]
    if len(found) == 1:
        return found[0]
    if found:
        raise LabError(
            f'{device.name}: {len(found)} phones fit ({", ".join(found)}). Pick one with "serial" '
            "or ANDROID_SERIAL; `harness devices scan` writes an entry for each."
        )
    for listing in candidates:
        if not listing.ready:
            raise listing.complaint(device.name)
    asked = {"serial": wanted, **device.match} if wanted else device.match
    seen = ", ".join(listing.serial for listing in listings) or "none"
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


def _dial(name: str, server: Address, address: str) -> list[AdbListing]:
    with talking(name, server, _DEADLINE) as client:
        client.disconnect(address)  # or adb waits ten seconds before it tries a known one again
        answer = client.connect(address)
    listings = attached(name, server)
    if address not in (listing.serial for listing in listings):
        raise LabError(
            f"{name}: adb {answer}. Check that wireless debugging is on, and its port, "
            "which changes each time that it starts.",
            kind=UNREACHABLE,
        )
    return listings
