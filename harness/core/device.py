"""A device as `devices.yaml` names it, and what probing it finds."""

import os
import re
import shlex
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, ByteSize, Field, model_validator

from harness.core import secrets
from harness.core.data import Choice, FilePath, Frozen, Seconds
from harness.core.errors import suggest
from harness.core.toolchain import TARGETS, Libc


class Transport(Choice):
    ADB = "adb"
    SSH = "ssh"
    LOCAL = "local"


# The short keys of `match`; any other is the full name of an Android property.
PROPERTIES = {
    "model": "ro.product.model",
    "manufacturer": "ro.product.manufacturer",
    "brand": "ro.product.brand",
    "device": "ro.product.device",
    "product": "ro.product.name",
    "serial": "ro.serialno",
    "soc": "ro.soc.model",
    "abi": "ro.product.cpu.abi",
    "api": "ro.build.version.sdk",
}


def _property(key: str) -> str:
    if key not in PROPERTIES and "." not in key:
        raise ValueError(f'cannot match on "{key}". {suggest(key, PROPERTIES)}')
    return key


def _split(value: object) -> object:
    return shlex.split(value) if isinstance(value, str) else value


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        # It is not quoted: what stands there by mistake is often the secret itself.
        raise ValueError("an environment variable has only letters, digits and _ in its name")
    return name


def _environment(value: object) -> object:
    if not (isinstance(value, dict) and all(isinstance(each, str) for each in value.values())):
        raise ValueError("should be a mapping of names to single values, such as {NAME: value}")
    return {_variable(str(name)): text for name, text in value.items()}


def _abi(name: str) -> str:
    if name not in TARGETS:
        raise ValueError(f'unknown ABI "{name}". {suggest(name, TARGETS)}')
    return name


Words = Annotated[tuple[str, ...], BeforeValidator(_split)]
"""A list, or one string that is split as a shell would."""
Variable = Annotated[str, AfterValidator(_variable)]

_OWN_KEYS = {
    Transport.ADB: ("match", "serial", "address", "adb_server"),
    Transport.SSH: ("host", "user", "port", "key", "known_hosts", "password_env"),
}


class DeviceEntry(Frozen):
    """What stands under a name in `devices.yaml`."""

    transport: Transport
    tags: tuple[str, ...] = ()
    # ADB: with none of the first three, the only phone attached.
    match: dict[Annotated[str, AfterValidator(_property)], str] = {}
    serial: str | None = None
    address: str | None = None
    adb_server: str | None = None  # spelled like ADB_SERVER_SOCKET
    # SSH: what is left out comes from ~/.ssh/config.
    host: str | None = None
    user: str | None = None
    port: Annotated[int, Field(ge=1, le=65535)] | None = None
    key: FilePath | None = None
    known_hosts: FilePath | None = None
    password_env: Variable | None = None  # holds the password, or the key's passphrase
    # Any transport
    workdir: str | None = None
    env: Annotated[dict[str, str], BeforeValidator(_environment)] = Field(default={}, repr=False)
    python: str | None = None
    launcher: Words = ()
    abi: Annotated[str, AfterValidator(_abi)] | None = None  # where the probed one is not wanted
    emulated: bool = False
    max_staged: ByteSize = ByteSize(2_000_000_000)
    # When it is fit for a case.
    min_free: ByteSize = ByteSize(16_000_000)
    min_battery: Annotated[int, Field(ge=0, le=100)] = 15
    max_celsius: Annotated[float, Field(gt=0)] | None = None
    # How long it is waited for.
    reconnect: Seconds = 60  # after a dropped connection
    boot: Seconds = 180
    rest: Seconds = 300  # to cool or charge
    quarantine: Seconds = 30  # after several lab faults in a row
    # What may be done to a device that does not recover by itself.
    reboot: Annotated[bool | str, Field(union_mode="left_to_right")] = False  # or how, on it
    power_cycle: Words = Field(default=(), repr=False)  # a command on this host

    @model_validator(mode="after")
    def _keys_fit_the_transport(self) -> Self:
        for transport, keys in _OWN_KEYS.items():
            for key in keys:
                if transport != self.transport and getattr(self, key):
                    raise ValueError(f'"{key}" is for transport {transport}, not {self.transport}')
        if self.transport == Transport.SSH and not self.host:
            raise ValueError('transport ssh needs a "host"')
        if self.serial and self.address:
            raise ValueError('give "serial" or "address", not both')
        return self


class Device(DeviceEntry):
    name: str
    served_by: str | None = None  # the host that has it, in a lab of many

    def hide_secrets(self) -> None:
        """Have its `env` and its password masked in all that is shown or kept from now on."""
        secrets.register(self.env)
        secrets.register({"password": os.environ.get(self.password_env or "", "")})


class Gpu(Frozen):
    """The device that an OpenCL driver offers, which may be a processor after all."""

    name: str
    vendor: str
    kind: str  # "gpu", "cpu" or "accelerator"
    driver: str
    opencl: str  # its version
    images: bool

    def __str__(self) -> str:
        images = "images" if self.images else "no images"
        return f"{self.name} ({self.kind}), driver {self.driver}, {self.opencl}, {images}"


class Screen(Choice):
    """How a phone's screen was during a case."""

    ON = "on"
    OFF = "off"  # for all of it or a part
    UNKNOWN = "unknown"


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
    cpus: tuple[int, ...] = ()  # the cores that are online and ours to use, the fastest first
    page_size: int | None = None  # in bytes
    memory_bytes: int | None = None
    free_bytes: int | None = None
    cpu_features: tuple[str, ...] = ()  # those that choose a set of kernels
    glibc: bool = False  # whether it can start a program that is linked to glibc
    bionic: bool = False  # or one that is linked to Android's C library
    vendor_opencl: bool = False  # whether it is a phone with its vendor's OpenCL library
    gpus: tuple[Gpu, ...] | None = None  # None where nobody has asked, or it cannot be asked
    screen: Screen | None = None  # in the last case; None if it is no phone, or has run no case

    @property
    def may_have_slept(self) -> bool:
        """Whether times taken in that case may be those of a sleeping phone."""
        return self.screen in (Screen.OFF, Screen.UNKNOWN)

    @property
    def driver_libc(self) -> Libc:
        """What a program must be linked to in order to load a GPU driver here, if one can."""
        if self.android:
            return Libc.ANDROID if self.vendor_opencl else Libc.STATIC
        return Libc.GLIBC if self.glibc else Libc.STATIC


class DeviceIdentity(Frozen):
    """Digests of what a device is. Each one changes with the thing, and outlasts a reboot."""

    unit: str
    os: str
    libraries: str
    drivers: str
    variables: str  # those that a worker inherits there, such as LD_LIBRARY_PATH


class Health(Frozen):
    """How a device is just now. What it does not let us read is None."""

    boot_id: str | None = None
    clock: float | None = None  # its own, in seconds since 1970
    booted: bool = True
    free_bytes: int | None = None
    battery_percent: int | None = None
    battery_celsius: float | None = None
    processor_celsius: float | None = None
