"""Entries in `devices.yaml` for the phones that are attached."""

import io
import itertools
import logging
import re
from collections.abc import Mapping
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from harness.config.devices import read_devices
from harness.core.device import Device, Transport
from harness.core.files import replace_file
from harness.devices import adb
from harness.devices.adb_server import server_address

log = logging.getLogger(__name__)


def scan(path: Path) -> list[str]:
    """Add the phones that no entry means yet, keeping the file's comments. Gives their names."""
    known = read_devices(path) if path.exists() else {}
    server = server_address(Device(name="scan", transport=Transport.ADB))
    phones = {}
    for phone in adb.attached("scan", server):
        if phone.ready:
            phones[phone.serial] = adb.properties(phone.serial, server, phone)
        else:
            log.warning("%s", phone.complaint("left out"))
    named = {_meant(device, phones) for device in known.values()}
    entries: dict[str, object] = {}
    for serial in sorted(phones.keys() - named):
        model = re.sub(r"[^a-z0-9]", "", phones[serial].get("ro.product.model", "").lower())
        names = (f"{model or 'phone'}{f'-{n}' if n > 1 else ''}" for n in itertools.count(1))
        name = next(each for each in names if each not in {*known, *entries})
        key = "address" if re.fullmatch(r".+:\d+", serial) else "serial"
        tags = CommentedSeq(["android"])
        tags.fa.set_flow_style()
        entries[name] = {"transport": "adb", key: serial, "tags": tags}
    if entries:
        _add(path, entries)
    return list(entries)


def _meant(device: Device, phones: Mapping[str, Mapping[str, str]]) -> str | None:
    if device.transport != Transport.ADB:
        return None
    fitting = [serial for serial, has in phones.items() if adb.matches(device.match, has)]
    address = device.address and adb.serial_at(device.address)
    return device.serial or address or (fitting[0] if len(fitting) == 1 else None)


def _add(path: Path, entries: Mapping[str, object]) -> None:
    yaml, text = YAML(), io.StringIO()
    yaml.preserve_quotes = True
    yaml.width = 4096
    document = (yaml.load(path) if path.exists() else None) or CommentedMap()
    document["devices"] = document.get("devices") or CommentedMap()
    document["devices"].update(entries)
    yaml.dump(document, text)
    replace_file(path.resolve(), text.getvalue())
