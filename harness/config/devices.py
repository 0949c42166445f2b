"""The devices that a command may use: `devices.yaml`, `local`, and the emulated lab's."""

import json
import logging
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from harness.config.reader import read
from harness.core.cache import home_dir
from harness.core.data import Frozen
from harness.core.device import Device, DeviceEntry, Transport
from harness.core.locks import read_held

log = logging.getLogger(__name__)

DEFAULT_FILE = Path("devices.yaml")


def _name(name: str) -> str:
    # A name is part of case ids, file names and selectors.
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise ValueError(f'"{name}" cannot name a device; use letters, digits, "-", "_" and "."')
    return name


class DevicesFile(Frozen):
    devices: dict[Annotated[str, AfterValidator(_name)], DeviceEntry] = {}


def load_devices(path: Path | None = None) -> dict[str, Device]:
    """The devices of `path` (by default ./devices.yaml, if there is one), by name."""
    if path is None and DEFAULT_FILE.exists():
        path = DEFAULT_FILE
    written = read_devices(path) if path else {}
    emulated = lab_devices(lab_folder())
    if hidden := [name for name, device in written.items() if emulated.get(name, device) != device]:
        log.info("the emulated lab is up, and stands in for %s of %s", ", ".join(hidden), path)
    return {"local": Device(name="local", transport=Transport.LOCAL), **written, **emulated}


def read_devices(path: Path) -> dict[str, Device]:
    entries = read(path, DevicesFile).devices
    devices = {name: Device(name=name, **dict(entry)) for name, entry in entries.items()}
    for device in devices.values():
        device.hide_secrets()
    return devices


def devices_text(devices: Iterable[Device]) -> str:
    """What `read_devices` reads."""
    entries = {
        each.name: each.model_dump(mode="json", exclude={"name"}, exclude_defaults=True)
        for each in devices
    }
    return json.dumps({"devices": entries}, indent=2, ensure_ascii=False)


def lab_folder() -> Path:
    """Where the emulated lab keeps its state."""
    return Path(os.environ.get("HARNESS_LAB") or home_dir() / "lab").absolute()


def lab_devices(folder: Path) -> dict[str, Device]:
    """The devices of the lab in `folder`, if it is up.

    A lab keeps its list locked while it runs, so the list of one that was killed is not believed.
    """
    listing = folder / "devices.yaml"
    return read_devices(listing) if read_held(listing) else {}
