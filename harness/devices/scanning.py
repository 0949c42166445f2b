"""Entries in `devices.yaml` for the phones that are attached."""

import itertools
import json
import logging
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import YAMLError

from harness.config.devices import read_devices
from harness.config.document import Document
from harness.core.device import Device, Transport
from harness.core.errors import UsageError
from harness.core.files import writing
from harness.devices import adb
from harness.devices.adb_server import server_address

log = logging.getLogger(__name__)


def scan(path: Path) -> list[str]:
    """Add the phones that no entry means yet, keeping the file's comments. Gives their names."""
    known = read_devices(path) if path.exists() else {}
    server = server_address(Device(name="scan", transport=Transport.ADB))
    listings = adb.attached("scan", server)
    for listing in listings:
        if not listing.ready:
            log.warning("%s", listing.complaint("left out"))
    phones = adb.distinct("scan", server, listings)
    named = [_meant(device, phones) for device in known.values()]
    entries: dict[str, object] = {}
    for phone in phones:
        serial, has = phone.serials[0], phone.properties
        if not has:
            log.warning("left out: %s does not answer. Wake or restart it.", serial)
        if phone in named or not has:
            continue
        model = re.sub(r"[^a-z0-9]", "", has.get("ro.product.model", "").lower())
        names = (f"{model or 'phone'}{f'-{n}' if n > 1 else ''}" for n in itertools.count(1))
        name = next(each for each in names if each not in {*known, *entries})
        key = "address" if adb.is_address(serial) else "serial"
        tags = CommentedSeq(["android"])
        tags.fa.set_flow_style()
        entries[name] = {"transport": "adb", key: serial, "tags": tags}
    if entries:
        _add(path, entries)
    return list(entries)


def _meant(device: Device, phones: Sequence[adb.Phone]) -> adb.Phone | None:
    if device.transport != Transport.ADB:
        return None
    serial = device.serial or (device.address and adb.serial_at(device.address))
    fitting = [phone for phone in phones if phone.fits(serial, {} if serial else device.match)]
    return fitting[0] if len(fitting) == 1 else None


def _add(path: Path, entries: Mapping[str, object]) -> None:
    """The file is the user's: it keeps its comments, its permissions and what it means."""
    if not path.exists():
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
    yaml, file = YAML(), path.resolve()
    yaml.preserve_quotes = True
    yaml.width = 4096
    with writing(path), TemporaryDirectory(dir=file.parent, prefix=f".{file.name}.") as folder:
        aside = Path(folder, file.name)
        try:
            document = yaml.load(file)
        except (YAMLError, ValueError):  # it gives values types, which our own reader does not
            raise _by_hand(path, entries) from None
        with aside.open("wb") as text:
            if not document:  # ruamel would drop the comments of a file that has nothing else
                document = CommentedMap()
                comments = re.findall(rb"(?m)^\W*?(#.*)", file.read_bytes())
                text.writelines(line + b"\n" for line in comments)
            document["devices"] = document.get("devices") or CommentedMap()
            document["devices"].update(entries)
            yaml.dump(document, text)
        before, after = Document(file).data, Document(aside).data
        if _entries(after) != {**_entries(before), **entries}:
            raise _by_hand(path, entries)
        shutil.copymode(file, aside)
        aside.replace(file)


def _entries(data: Any) -> dict[str, object]:
    return dict(data.get("devices", {}))


def _by_hand(path: Path, entries: Mapping[str, object]) -> UsageError:
    lines = "".join(f"\n  {name}: {json.dumps(entry)}" for name, entry in entries.items())
    return UsageError(f'{path} cannot be rewritten faithfully. Add under "devices":{lines}')
