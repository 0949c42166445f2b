"""What a device says of itself, asked in one round trip.

The script uses the shell's own commands where it can: on a slow board, each program started costs
more than the network does.
"""

import re
import shlex
from pathlib import PurePosixPath

from harness.core.device import Device, DeviceFacts
from harness.core.digest import digest_of
from harness.core.errors import LabError
from harness.core.toolchain import TARGETS

# `show NAME FILE` prints a section; a file that cannot be read gives an empty one.
SHOW = """show() {
  echo; echo "@@$1"
  { while IFS= read -r line || [ -n "$line" ]; do echo "$line"; done <"$2"; } 2>/dev/null
}
"""
BOOT_ID = "/proc/sys/kernel/random/boot_id"

VENDOR_OPENCL = tuple(
    f"{root}/{folder}/{name}"
    for root in ("/vendor", "/system/vendor")
    for folder in ("lib64", "lib")
    for name in ("libOpenCL.so", "egl/libGLES_mali.so", "libPVROCL.so")
)
_LOADERS = {file for abi in TARGETS.values() for file in (abi.loader, abi.linker) if file}
_LIBRARIES = " ".join((*VENDOR_OPENCL, *sorted(_LOADERS)))
_FEATURES = {"avx2", "fma", "avx512f", "avx512bw", "avx512_vnni", "avx_vnni"}
_FEATURES |= {"neon", "vfpv3", "asimd", "asimddp"}
_OLDEST_API = 24  # Android 7, which the programs are compiled for

_FACTS = f"""
echo @@workdir; pwd -P
echo @@uname; uname -mnr
echo @@df; df -Pk .
echo @@properties; command -v getprop >/dev/null && getprop
show boot {BOOT_ID}
show machine /etc/machine-id
show serial /proc/device-tree/serial-number
show cpus /sys/devices/system/cpu/present
show online /sys/devices/system/cpu/online
show status /proc/self/status
echo @@speeds
for core in /sys/devices/system/cpu/cpu[0-9]*; do
  capacity=0 clock=0
  {{ read -r capacity <$core/cpu_capacity; read -r clock <$core/cpufreq/cpuinfo_max_freq; }} \\
    2>/dev/null
  echo "${{core##*cpu}} ${{capacity:-0}} ${{clock:-0}}"
done
echo @@page; getconf PAGESIZE 2>/dev/null || grep -m 1 KernelPageSize /proc/self/smaps
show memory /proc/meminfo
show release /etc/os-release
show board /proc/device-tree/model
show product /sys/class/dmi/id/product_name
echo @@libraries; for file in {_LIBRARIES}; do [ -e $file ] && echo $file; done
echo @@compatible
for tree in /sys/firmware/devicetree/base /proc/device-tree; do
  [ -r $tree/compatible ] && cat $tree/compatible && break
done
echo; echo @@processor; grep -i -E -m 2 '^(model name|flags|features)' /proc/cpuinfo
show family /sys/devices/soc0/machine
true
"""

_ABIS = {
    "aarch64": "arm64-v8a",
    "arm64": "arm64-v8a",
    "arm": "armeabi-v7a",
    "armv7l": "armeabi-v7a",
    "armv8l": "armeabi-v7a",
}


def script(workdir: str) -> str:
    """The command whose output `read_facts` reads. It also makes the working folder."""
    folder = shlex.quote(workdir.removeprefix("~/"))
    home = "" if workdir.startswith("/") else "cd && "
    return f"{home}mkdir -p {folder} && cd {folder} || exit\n{SHOW}{_FACTS}"


def sections(text: str) -> dict[str, str]:
    """Output cut at its `@@name` lines. What a login script printed before them is dropped."""
    _, *parts = re.split(r"@@(\w+)\n", text)
    return {name: body.strip("\0\n ") for name, body in zip(parts[::2], parts[1::2], strict=True)}


def read_facts(device: Device, said: dict[str, str]) -> DeviceFacts:
    properties = read_properties(said["properties"])
    api = properties.get("ro.build.version.sdk", "")
    if api.isdigit() and int(api) < _OLDEST_API:
        raise LabError(
            f"{device.name}: it has Android API level {api}, and the harness needs {_OLDEST_API} "
            "(Android 7) or later. Update it, or use another phone.",
            kind="android-too-old",
        )
    hostname, kernel, machine = said["uname"].split()
    emulator = _emulated_machine(device)
    abi = device.abi or emulator or properties.get("ro.product.cpu.abi") or machine
    abi = _ABIS.get(abi, abi)
    if abi not in TARGETS:
        raise LabError(
            f"{device.name}: its processor is {abi}, and the harness builds for "
            f'{", ".join(TARGETS)}. If it can run one of those, set "abi" in its entry.',
            kind="abi-mismatch",
        )
    system = first(r'^PRETTY_NAME="?([^"\n]+)', said["release"]) or "Linux"
    # Boards flashed from one image have one name.
    identity = said["machine"] + said["serial"]
    last_core = first(r"(\d+)$", said["cpus"])
    return DeviceFacts(
        abi=abi,
        emulated=device.emulated
        or emulator is not None
        or "1" in (properties.get("ro.kernel.qemu"), properties.get("ro.boot.qemu")),
        android=bool(api),
        unit=properties.get("ro.serialno")
        or (f"{hostname}-{digest_of(identity)[:8]}" if identity else hostname),
        model=properties.get("ro.product.model") or said["board"] or said["product"] or None,
        soc=properties.get("ro.soc.model")
        or properties.get("ro.board.platform")
        or said["compatible"].rpartition("\0")[2]
        or first(r"(?i)^model name\s*:\s*(.+)", said["processor"])
        or said["family"]
        or None,
        fingerprint=properties.get("ro.build.fingerprint") or f"{system}, kernel {kernel}",
        api=int(api) if api.isdigit() else None,
        boot_id=said["boot"] or None,
        cores=int(last_core) + 1 if last_core else None,
        cpus=_cpus(said),
        page_size=None if emulator else _page_size(said["page"]),  # qemu may have its own
        memory_bytes=_kibibytes(first(r"^MemTotal:\s*(\d+)", said["memory"])),
        free_bytes=free_bytes(said["df"]),
        # Under an emulator, the features may well be those of the host.
        cpu_features=() if emulator else sorted(_FEATURES.intersection(said["processor"].split())),
        glibc=TARGETS[abi].loader in said["libraries"].split(),
        bionic=TARGETS[abi].linker in said["libraries"].split(),
        vendor_opencl=any(file in VENDOR_OPENCL for file in said["libraries"].split()),
    )


def read_properties(getprop: str) -> dict[str, str]:
    return dict(re.findall(r"^\[(.+?)\]: \[(.*)\]$", getprop, re.MULTILINE))


def free_bytes(df: str) -> int | None:
    return _kibibytes(first(r"\s(\d+)\s+\d+%\s", df))


def first(pattern: str, text: str) -> str | None:
    found = re.search(pattern, text, re.MULTILINE)
    return found[1] if found else None


def _kibibytes(count: str | None) -> int | None:
    return int(count) * 1024 if count else None


def _page_size(said: str) -> int | None:
    return int(said) if said.isdigit() else _kibibytes(first(r"(\d+) kB", said))


def _cpus(said: dict[str, str]) -> list[int]:
    """Big cores are not always the last ones, and a phone takes cores offline."""
    usable = _numbers(said["online"])
    if allowed := first(r"^Cpus_allowed_list:\s*(\S+)", said["status"]):
        usable &= _numbers(allowed)
    rows = re.findall(r"^(\d+) (\d+) (\d+)$", said["speeds"], re.MULTILINE)
    speeds = {int(core): (int(capacity), int(clock)) for core, capacity, clock in rows}
    # Among equals the last comes first, since the first core takes most interrupts.
    return sorted(usable, key=lambda core: (speeds.get(core, (0, 0)), core), reverse=True)


def _numbers(ranges: str) -> set[int]:
    """The numbers of a list such as `0-3,6`."""
    pairs = re.findall(r"(\d+)(?:-(\d+))?", ranges)
    return {number for low, high in pairs for number in range(int(low), int(high or low) + 1)}


def _emulated_machine(device: Device) -> str | None:
    """The processor that a qemu-user launcher stands in for, which `uname` knows nothing of."""
    names = (PurePosixPath(word).name for word in device.launcher)
    return first(r"^qemu-([a-z0-9_]+)(?:-static)?$", "\n".join(names))
