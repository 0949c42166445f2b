"""`pixel8`: the real adb server and adbd, with Android's shell and tools, on the host's processor.

adbd is a shell without a password, so both live in a network namespace with nothing else in it.
The only way in is the server's Unix socket, in a folder that only its owner can enter.
"""

import platform
import shutil
import subprocess
from pathlib import Path

from harness.core.device import Device, Transport
from harness.core.digest import digest_of
from harness.lab.packages import Programs
from harness.lab.sandbox import (
    REBOOT,
    USER_ID,
    Service,
    install,
    phone_filter,
    sandbox,
    write_program,
)

NAME = "pixel8"
SERVER = "adb-server"

_PORT = 5555
_TOOLS = "/usr/lib/android-sdk/platform-tools"
_COMMANDS = Path(__file__).with_name("android")  # stand-ins for those that need Android's services


def _properties(folder: Path) -> dict[str, str]:
    return {
        "ro.product.model": "Pixel 8",
        "ro.product.manufacturer": "Emulated",
        "ro.product.cpu.abi": "arm64-v8a" if platform.machine() == "aarch64" else "x86_64",
        "ro.soc.model": "emulated",
        "ro.serialno": f"EMULATED{digest_of(folder)[:8].upper()}",
        "ro.build.fingerprint": "harness/emulated/pixel8:14/lab/1:user/test-keys",
        "ro.build.version.release": "14",
        "ro.build.version.sdk": "34",
        "ro.boot.qemu": "1",
        "ro.kernel.qemu": "1",
        "sys.boot_completed": "1",
    }


def assemble(
    programs: Programs, folder: Path, socket: Path, network: Path
) -> tuple[Device, list[Service]]:
    _install_system(programs, folder)
    enter = ("nsenter", f"--net={network}")
    adbd = (
        *enter,
        *sandbox(programs, "localhost", folder),
        *("--seccomp", "0"),
        *("--ro-bind", str(folder / "bin"), "/system/bin", "--symlink", "system/bin", "/bin"),
        *("--bind", str(folder / "storage"), "/data/local/tmp"),
        *("--bind", str(folder / "system"), "/data/system"),
        *("--ro-bind", str(folder / "etc"), "/etc"),
        *(("--tmpfs", "/proc/pressure") if Path("/proc/pressure").exists() else ()),
        *("--remount-ro", "/dev", "--remount-ro", "/"),  # so no /dev/shm and no /tmp
        *("--setenv", "PATH", "/system/bin", "--setenv", "ADBD_PORT", str(_PORT)),
        *("--setenv", "TMPDIR", "/data/local/tmp"),
        f"{_TOOLS}/adbd",
    )
    (folder / "server").mkdir(exist_ok=True)
    address = f"localfilesystem:{socket}"
    # In a sandbox of its own, the server sees neither the user's USB devices nor their keys.
    server = (
        *enter,
        *sandbox(programs, "localhost", folder / "server"),
        *("--bind", str(socket.parent), str(socket.parent)),
        *("--bind", str(folder / "server"), "/home", "--setenv", "HOME", "/home"),
        *("--setenv", "ADB_MDNS", "0", "--setenv", "ADB_EMU", "0", "--setenv", "ADB_USB", "0"),
        *(f"{_TOOLS}/adb", "-L", address, "server", "nodaemon"),
    )
    device = Device(
        name=NAME,
        transport=Transport.ADB,
        address=f"127.0.0.1:{_PORT}",
        adb_server=address,
        tags=("android", "emulated"),
        emulated=True,
        reboot=True,
    )
    return device, [Service(NAME, adbd, stdin=str(folder / "filter")), Service(SERVER, server)]


def _install_system(programs: Programs, folder: Path) -> None:
    toybox = programs.root / "usr/bin/toybox"
    install(folder / "bin", toybox, subprocess.check_output([toybox], text=True).split())
    shutil.copy(programs.root / "usr/bin/mksh", folder / "bin/sh")
    write_program(folder / "bin/reboot", REBOOT)
    for command in _COMMANDS.iterdir():
        write_program(folder / "bin" / command.name, command.read_text())
    (folder / "storage").mkdir(exist_ok=True)
    shutil.rmtree(folder / "system", ignore_errors=True)
    (folder / "system").mkdir()
    lines = (f"{key}={value}\n" for key, value in _properties(folder).items())
    (folder / "system/properties").write_text("".join(lines))
    (folder / "etc").mkdir(exist_ok=True)
    (folder / "etc/passwd").write_text(f"shell:*:{USER_ID}:{USER_ID}::/:/bin/sh\n")
    (folder / "etc/group").write_text(f"shell:x:{USER_ID}:\n")
    (folder / "filter").write_bytes(phone_filter())
