"""The emulated phones: the real adb server and adbd, with Android's shell and tools.

adbd is a shell without a password, so both live in a network namespace with nothing else in it.
The only way in is the server's Unix socket, in a folder that only its owner can enter.
"""

import os
import platform
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness.core.device import Device, Transport
from harness.core.digest import digest_of
from harness.lab.packages import Programs
from harness.lab.sandbox import REBOOT, USER_ID, Service, install, sandbox, write_program
from harness.lab.seccomp import phone_filter


@dataclass(frozen=True)
class EmulatedPhone:
    """Each has an adb server of its own, to which it is the only phone attached."""

    name: str
    model: str
    port: int
    server: str  # the name of that service
    quirky: bool = False  # with the bad habits of many real phones at once


PIXEL = EmulatedPhone("pixel8", "Pixel 8", 5555, "adb-server")
QUIRKY = EmulatedPhone("quirky-phone", "Quirky", 5556, "quirky-adb-server", quirky=True)

_TOOLS = "/usr/lib/android-sdk/platform-tools"
_COMMANDS = Path(__file__).with_name("android")  # stand-ins for those that need Android's services
_QUIRKS = Path(__file__).with_name("quirks")

# Starts the server, and keeps the phone on its list under each of the names in "$@".
_LISTED_TWICE = """rm -f "${ADB_SERVER_SOCKET#*:}"
while sleep 0.2; do
  [ -S "${ADB_SERVER_SOCKET#*:}" ] || continue
  for name; do "$0" connect $name; done
  "$0" -s $1 wait-for-disconnect; "$0" disconnect
done >/dev/null 2>&1 &
exec "$0" server nodaemon"""


def serial_number(folder: Path) -> str:
    """That of the phone whose files are in `folder`."""
    return f"EMULATED{digest_of(folder)[:8].upper()}"


def _properties(phone: EmulatedPhone, folder: Path) -> dict[str, str]:
    return {
        "ro.product.model": phone.model,
        "ro.product.manufacturer": "Emulated",
        "ro.product.cpu.abi": "arm64-v8a" if platform.machine() == "aarch64" else "x86_64",
        "ro.soc.model": "emulated",
        "ro.serialno": serial_number(folder),
        "ro.build.fingerprint": f"harness/emulated/{phone.name}:14/lab/1:user/test-keys",
        "ro.build.version.release": "14",
        "ro.build.version.sdk": "34",
        "ro.boot.qemu": "1",
        "ro.kernel.qemu": "1",
        "sys.boot_completed": "1",
    }


def assemble(
    programs: Programs, phone: EmulatedPhone, folder: Path, socket: Path, network: Path
) -> tuple[Device, list[Service]]:
    _install_system(programs, phone, folder)
    enter = ("nsenter", f"--net={network}")
    adbd = (
        *enter,
        *sandbox(programs, "localhost", folder),
        *("--seccomp", "0"),
        *("--ro-bind", str(folder / "bin"), "/system/bin", "--symlink", "system/bin", "/bin"),
        *("--bind", str(folder / "storage"), "/data/local/tmp"),
        *("--bind", str(folder / "system"), "/data/system"),
        *("--ro-bind", str(folder / "etc"), "/etc"),
        *(("--ro-bind", str(folder / "cpu"), "/sys/devices/system/cpu") if phone.quirky else ()),
        *(("--tmpfs", "/proc/pressure") if Path("/proc/pressure").exists() else ()),
        *("--remount-ro", "/dev", "--remount-ro", "/"),  # so no /dev/shm and no /tmp
        *("--setenv", "PATH", "/system/bin", "--setenv", "ADBD_PORT", str(phone.port)),
        *("--setenv", "TMPDIR", "/data/local/tmp"),
        f"{_TOOLS}/adbd",
    )
    (folder / "server").mkdir(exist_ok=True)
    address, names = f"localfilesystem:{socket}", [f"127.0.0.1:{phone.port}"]
    start: tuple[str, ...] = (f"{_TOOLS}/adb", "server", "nodaemon")
    if phone.quirky:
        names.append(f"localhost:{phone.port}")
        start = (
            *("--ro-bind", str(folder / "bin"), "/bin", "--setenv", "PATH", "/bin"),
            *("/bin/sh", "-c", _LISTED_TWICE, start[0], *names),
        )
    # In a sandbox of its own, the server sees neither the user's USB devices nor their keys.
    server = (
        *enter,
        *sandbox(programs, "localhost", folder / "server"),
        *("--bind", str(socket.parent), str(socket.parent)),
        *("--bind", str(folder / "server"), "/home", "--setenv", "HOME", "/home"),
        *("--setenv", "ADB_MDNS", "0", "--setenv", "ADB_EMU", "0", "--setenv", "ADB_USB", "0"),
        *("--setenv", "ADB_SERVER_SOCKET", address, *start),
    )
    device = Device(
        name=phone.name,
        transport=Transport.ADB,
        address=None if phone.quirky else names[0],
        match={"model": phone.model} if phone.quirky else {},
        adb_server=address,
        tags=("android", "emulated"),
        emulated=True,
        reboot=True,
    )
    services = [Service(phone.name, adbd, str(folder / "filter")), Service(phone.server, server)]
    return device, services


def _install_system(programs: Programs, phone: EmulatedPhone, folder: Path) -> None:
    toybox = programs.root / "usr/bin/toybox"
    names = set(subprocess.check_output([toybox], text=True).split())
    install(folder / "bin", toybox, names - {"sha256sum"} if phone.quirky else names)
    shutil.copy(programs.root / "usr/bin/mksh", folder / "bin/sh")
    write_program(folder / "bin/reboot", REBOOT)
    for command in (*_COMMANDS.iterdir(), *(_QUIRKS.iterdir() if phone.quirky else ())):
        write_program(folder / "bin" / command.name, command.read_text())
    (folder / "storage").mkdir(exist_ok=True)
    shutil.rmtree(folder / "system", ignore_errors=True)
    properties = _properties(phone, folder).items()
    files = {
        "system/properties": "\n".join(f"{key}={value}" for key, value in properties),
        "etc/passwd": f"shell:*:{USER_ID}:{USER_ID}::/:/bin/sh",
        "etc/group": f"shell:x:{USER_ID}:",
        **(_uneven_cores() if phone.quirky else {}),
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{text}\n")
    (folder / "filter").write_bytes(phone_filter())


def _uneven_cores() -> dict[str, str]:
    """What sysfs would say if the host's first core were big, and a bigger last one offline."""
    count = os.cpu_count() or 1
    files = {"cpu/online": f"0-{count - 1}", "cpu/offline": str(count)}
    files |= dict.fromkeys(("cpu/present", "cpu/possible"), f"0-{count}")
    for core, capacity in enumerate([900, *[300] * (count - 1), 1024]):
        files[f"cpu/cpu{core}/cpu_capacity"] = str(capacity)
        files[f"cpu/cpu{core}/cpufreq/cpuinfo_max_freq"] = str(1_500_000 + 1500 * capacity)
        files[f"cpu/cpu{core}/online"] = str(int(core < count))
    return files
