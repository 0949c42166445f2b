"""A device as `devices.yaml` names it, and what probing it finds."""

from pathlib import Path

from harness.core.data import Choice, Frozen


class Transport(Choice):
    ADB = "adb"
    SSH = "ssh"
    LOCAL = "local"


class Device(Frozen):
    name: str
    transport: Transport
    tags: tuple[str, ...] = ()
    # ADB: one of these picks the phone.
    match: dict[str, str] = {}
    serial: str | None = None
    address: str | None = None
    # SSH
    host: str | None = None
    user: str | None = None
    port: int | None = None
    key: Path | None = None
    # Any transport
    workdir: str | None = None
    env: dict[str, str] = {}
    python: str | None = None
    launcher: tuple[str, ...] = ()
    emulated: bool = False


class DeviceFacts(Frozen):
    """What a device says of itself. What it does not let us read is None."""

    abi: str  # a key of toolchain.TARGETS
    emulated: bool = False
    android: bool = False
    unit: str | None = None  # tells two phones of one model apart
    model: str | None = None
    soc: str | None = None
    fingerprint: str | None = None
    api: int | None = None
    boot_id: str | None = None
    cores: int | None = None
    memory_bytes: int | None = None
    free_bytes: int | None = None
