"""The emulated boards: a real SSH server and busybox, with programs under qemu-user."""

import platform
import subprocess
from dataclasses import dataclass
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from harness.core.device import Device, Transport
from harness.lab.packages import Programs
from harness.lab.sandbox import REBOOT, USER_ID, Service, install, sandbox, write_program


@dataclass(frozen=True)
class Board:
    name: str
    soc: str
    machine: str | None = None  # qemu's name for it; None is the host's own processor
    cpu: str = ""
    architecture: str | None = None  # Debian's name, where the lab has a busybox for it
    elf_machine: int = 0
    qemu_flags: tuple[str, ...] = ()
    dropbear: bool = False
    memory_mb: int | None = None
    disk_mb: int | None = None
    features: str = ""  # as its kernel would list them, where qemu shows those of the host


_A9 = "half thumb fastmult vfp edsp neon vfpv3 tls vfpd32"
_A7 = f"{_A9} vfpv4 idiva idivt"
_A53 = "fp asimd aes pmull sha1 sha2 crc32"
_A76 = f"{_A53} atomics fphp asimdhp asimdrdm lrcpc dcpop asimddp"

BOARDS = (
    Board("arm64-board", "a76", "aarch64", "cortex-a76", "arm64", 0xB7, features=_A76),
    Board("armv7-board", "a7", "arm", "cortex-a7", "armhf", 0x28, dropbear=True, features=_A7),
    # Its pages outsize the host's. Unless qemu reserves its addresses, allocations fail at random.
    Board("loongarch-board", "la464", "loongarch64", "la464", qemu_flags=("-R", "4G")),
    # qemu ignores limits on memory, so the board that has little is not under it.
    Board("small-board", "small", memory_mb=256, disk_mb=640),
    # The oldest cores of each kind: no integer division or VFPv4, and nothing beyond ARMv8.0.
    Board("cortex-a9-board", "a9", "arm", "cortex-a9", "armhf", 0x28, features=_A9),
    Board("cortex-a53-board", "a53", "aarch64", "cortex-a53", "arm64", 0xB7, features=_A53),
)
_USER = "ci"
_HOME = f"/home/{_USER}"


def binfmt_rule(programs: Programs, board: Board) -> str | None:
    """The rule that runs the board's programs under qemu, if it has a shell of its own kind."""
    if not (board.machine and board.architecture) or board.machine == platform.machine():
        return None
    if not programs.busybox(board.architecture).exists():
        return None
    emulator = programs.emulator(board.machine)
    return f":{board.machine}:M:18:\\x{board.elf_machine:02x}\\x00::{emulator}:FP"


def assemble(
    programs: Programs, board: Board, folder: Path, port: int, *, binfmt: bool
) -> tuple[Device, Service]:
    """Without `binfmt`, the shell is the host's kind, and qemu is the device's launcher."""
    names = subprocess.check_output([programs.busybox(), "--list"], text=True).split()
    install(folder / "bin", programs.busybox(board.architecture if binfmt else None), names)
    write_program(folder / "bin/reboot", REBOOT)
    _write_etc(board, folder, port)
    options = [
        *("--ro-bind", str(folder / "bin"), "/bin", "--ro-bind", str(folder / "etc"), "/etc"),
        *("--ro-bind", str(programs.root / "usr/sbin"), "/usr/sbin", "--tmpfs", "/tmp"),
        *("--ro-bind", str(folder / "etc/model"), "/sys/class/dmi/id/product_name"),
        *("--ro-bind", str(folder / "etc/compatible"), "/sys/firmware/devicetree/base/compatible"),
        *_storage(board, folder),
        *("--ro-bind", str(folder / "etc/authorized_keys"), f"{_HOME}/.ssh/authorized_keys"),
        *("--setenv", "PATH", "/bin", "--setenv", "QEMU_CPU", board.cpu),
    ]
    launcher: tuple[str, ...] = ()
    if board.machine and not binfmt:
        launcher = (f"/usr/bin/qemu-{board.machine}", "-cpu", board.cpu, *board.qemu_flags)
        options += ["--ro-bind", str(programs.emulator(board.machine)), launcher[0]]
    if binfmt:
        options += ["--ro-bind", str(folder / "etc/cpuinfo"), "/proc/cpuinfo"]
    if board.dropbear:
        options += ["--tmpfs", "/usr/lib/openssh"]  # where it would find an SFTP server
        server = f"dropbear -F -E -e -s -r /etc/dropbear_key -p 127.0.0.1:{port} -P /tmp/pid"
    else:
        server = "sshd -D -e -f /etc/sshd_config"
    # The server is restarted from inside, so that its death is not the board's.
    init = f"while true; do /usr/sbin/{server}; sleep 0.5; done"
    if board.memory_mb:
        options += ["--ro-bind", str(folder / "etc/meminfo"), "/proc/meminfo"]
        # Private memory, as on a board with no swap: the pages of a mapped file can be dropped.
        init = f"ulimit -d {board.memory_mb * 1024}; {init}"
    device = Device(
        name=board.name,
        transport=Transport.SSH,
        host="127.0.0.1",
        port=port,
        user=_USER,
        key=folder / "key",
        known_hosts=folder / "known_hosts",
        launcher=launcher,
        tags=("linux", "emulated"),
        emulated=True,
        reboot="/bin/reboot",
    )
    argv = (*sandbox(programs, board.name, folder), *options, "--remount-ro", "/")
    return device, Service(board.name, (*argv, "/bin/sh", "-c", init))


def _storage(board: Board, folder: Path) -> tuple[str, ...]:
    if board.disk_mb:
        return "--size", str(board.disk_mb << 20), "--tmpfs", _HOME
    (folder / "storage").mkdir(mode=0o700, exist_ok=True)
    return "--bind", str(folder / "storage"), _HOME


def _write_etc(board: Board, folder: Path, port: int) -> None:
    user, host = Ed25519PrivateKey.generate(), Ed25519PrivateKey.generate()
    memory = (board.memory_mb or 0) * 1024
    settings = (
        f"ListenAddress 127.0.0.1:{port}",
        "HostKey /etc/host_key",
        "AuthenticationMethods publickey",
        "PidFile none",
        "StrictModes no",
        "Subsystem sftp internal-sftp",
        f"SetEnv QEMU_CPU={board.cpu}",
    )
    pair = host.private_bytes_raw() + host.public_key().public_bytes_raw()
    files: dict[str, str | bytes] = {
        "key": _private(user),
        "known_hosts": f"[127.0.0.1]:{port} {_public(host)}\n",
        "etc/authorized_keys": f"{_public(user)}\n",
        "etc/host_key": _private(host),
        "etc/dropbear_key": b"\0\0\0\x0bssh-ed25519\0\0\0\x40" + pair,
        "etc/sshd_config": "".join(f"{line}\n" for line in settings),
        "etc/passwd": f"{_USER}:*:{USER_ID}:{USER_ID}::{_HOME}:/bin/sh\n",
        "etc/group": f"{_USER}:x:{USER_ID}:\n",
        "etc/os-release": 'PRETTY_NAME="Emulated BusyBox Linux"\n',
        "etc/model": f"Emulated {board.name}\n",
        "etc/compatible": f"emulated,{board.name}\0emulated,{board.soc}\0",
        "etc/cpuinfo": f"processor\t: 0\nFeatures\t: {board.features}\n",
        "etc/meminfo": f"MemTotal: {memory} kB\nMemFree: {memory} kB\nMemAvailable: {memory} kB\n",
    }
    (folder / "etc").mkdir(exist_ok=True)
    for name, content in files.items():
        (folder / name).touch(mode=0o600)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def _private(key: Ed25519PrivateKey) -> bytes:
    return key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.OpenSSH,
        serialization.NoEncryption(),
    )


def _public(key: Ed25519PrivateKey) -> str:
    form = serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH
    return key.public_key().public_bytes(*form).decode()
