"""Whether a device is fit for a case now, asked in one round trip."""

from shlex import quote

from harness.core.device import Device, Health
from harness.core.errors import LabError
from harness.core.figures import size
from harness.devices.probing import BOOT_ID, SHOW, first, free_bytes

BOOTING = "device-booting"
BATTERY = "device-battery"
HOT = "device-hot"
DISK_FULL = "disk-full"

# A battery suffers long before a processor throttles.
_BATTERY_CELSIUS, _PROCESSOR_CELSIUS = 45, 95

_ANDROID = """
echo @@booted; getprop sys.boot_completed
echo @@clock; echo "$EPOCHREALTIME"
echo @@battery; dumpsys battery
"""
_LINUX = "show thermal /sys/class/thermal/thermal_zone0/temp"


def script(workdir: str, *, android: bool) -> str:
    """Also makes the working folder again, since a reboot may have emptied it."""
    folder = quote(workdir)
    return f"""{SHOW}
    cd {folder} 2>/dev/null || {{ mkdir -p {folder} && cd {folder}; }} || exit
    echo @@df; df -Pk .
    show boot {BOOT_ID}
    {_ANDROID if android else _LINUX}
    true"""


def read_health(said: dict[str, str]) -> Health:
    battery = said.get("battery", "")
    if "present: false" in battery:  # a development board that runs Android
        battery = ""
    level = first(r"^\s*level: (\d+)", battery)
    tenths = first(r"^\s*temperature: (-?\d+)", battery)
    thousandths = first(r"^(-?\d+)$", said.get("thermal", ""))
    clock = first(r"^(\d+\.\d+)$", said.get("clock", ""))
    return Health(
        clock=float(clock) if clock else None,
        boot_id=said["boot"] or None,
        booted=said.get("booted", "1") == "1",
        free_bytes=free_bytes(said["df"]),
        battery_percent=int(level) if level else None,
        battery_celsius=int(tenths) / 10 if tenths else None,
        processor_celsius=int(thousandths) / 1000 if thousandths else None,
    )


def ailment(device: Device, health: Health) -> LabError | None:
    """Why the device should not run a case. What it does not tell is not held against it."""
    name = device.name
    if not health.booted:
        return LabError(f"{name}: Android has not finished booting. Wait for it.", kind=BOOTING)
    if health.free_bytes is not None and health.free_bytes < device.min_free:
        return LabError(
            f"{name}: only {size(health.free_bytes)} is free. "
            'Free some space there, or set "workdir" to a larger disk.',
            kind=DISK_FULL,
        )
    if health.battery_percent is not None and health.battery_percent < device.min_battery:
        return LabError(
            f'{name}: its battery is at {health.battery_percent}%, below "min_battery" '
            f"({device.min_battery}). Charge it.",
            kind=BATTERY,
        )
    for part, celsius, usual in (
        ("battery", health.battery_celsius, _BATTERY_CELSIUS),
        ("processor", health.processor_celsius, _PROCESSOR_CELSIUS),
    ):
        limit = device.max_celsius or usual
        if celsius is not None and celsius > limit:
            return LabError(
                f'{name}: its {part} is at {celsius:g} °C, above "max_celsius" ({limit:g}). '
                "Let it cool.",
                kind=HOT,
            )
    return None
