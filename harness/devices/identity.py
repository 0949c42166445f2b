"""What tells one unit, and one state of its system, from another.

Nothing that a reboot changes is part of it, or no evidence would outlast one.
"""

import re

from harness.core.device import DeviceFacts, DeviceIdentity
from harness.core.digest import digest_of
from harness.core.toolchain import TARGETS
from harness.devices.hashing import Hasher
from harness.devices.probing import VENDOR_OPENCL, read_properties, sections
from harness.devices.shell import Shell

_SERIALS = (
    "/sys/block/mmcblk*/device/cid",  # boards that were flashed from one image differ in these
    "/sys/devices/soc0/serial_number",
    "/sys/class/dmi/id/board_name",
)
_SYSTEM = ("/etc/os-release", "/apex/apex-info-list.xml", "/proc/version")
_MODULES = tuple(
    f"/sys/module/{module}/{file}"
    for module in ("mali*", "*kbase", "*kgsl", "pvrsrvkm", "galcore", "rknpu", "nvidia", "amdgpu")
    for file in ("version", "srcversion")
)
_BUILD_PROPERTIES = re.compile(r"ro\.(.*build\.fingerprint|boot\.vbmeta\.digest|gfx\.driver\.\d)")
# Those that a worker inherits, and that choose what it loads or how that computes. The exceptions
# are set by the harness or by libraries as they are imported, so they come and go on `local`.
_VARIABLES = re.compile(
    r"(?!\w*TELEMETRY|KMP_DUPLICATE_LIB_OK|KMP_INIT_AT_FORK)"
    r"((LD|OCL_ICD|OPENCL|POCL|RUSTICL|VK|OMP|GOMP|KMP|MKL|OPENBLAS|DNNL|ONEDNN|ORT|ADSP|CUDA"
    r"|MALLOC)_\w*|PYTHON(PATH|HOME|USERBASE|NOUSERSITE|OPTIMIZE)|GLIBC_TUNABLES)"
)

_LINUX_LIBRARIES = ("libc.so.6", "libm.so.6", "libstdc++.so.6", "libgcc_s.so.1", "libgomp.so.1")
_ANDROID_LIBRARIES = ("libc.so", "libm.so", "libdl.so", "libc++.so")
_LINUX_DRIVERS = ("libOpenCL.so.1", "libvulkan.so.1", "libmali.so*", "librknnrt.so")
_ANDROID_DRIVERS = ("hw/vulkan.*.so", "libCB.so", "libcdsprpc.so")


def identify(shell: Shell, hasher: Hasher, facts: DeviceFacts) -> DeviceIdentity:
    said = sections(shell.must(_script(facts), "read what system it has").text)
    libraries, drivers = said["libraries"].splitlines(), said["drivers"].splitlines()
    digests = hasher.digests([*libraries, *drivers])
    properties = read_properties(said["properties"])
    builds = {key: value for key, value in properties.items() if _BUILD_PROPERTIES.fullmatch(key)}
    variables = re.findall(r"^(\w+)=(.*)$", said["variables"], re.MULTILINE)
    processor = (facts.model, facts.soc, facts.abi, facts.cores, facts.emulated)
    return DeviceIdentity(
        unit=digest_of((facts.unit, processor, said["serials"], sorted(said["addresses"].split()))),
        os=digest_of((facts.fingerprint, builds, said["system"], facts.page_size)),
        libraries=digest_of({path: digests[path] for path in libraries}),
        drivers=digest_of(({path: digests[path] for path in drivers}, said["modules"])),
        variables=digest_of(sorted(each for each in variables if _VARIABLES.fullmatch(each[0]))),
    )


def _script(facts: DeviceFacts) -> str:
    abi = TARGETS[facts.abi]
    if facts.android:
        folders = ["/system/lib64", "/system/lib"]
        libraries = [f"{folder}/{name}" for folder in folders for name in _ANDROID_LIBRARIES]
        drivers = [*VENDOR_OPENCL, *(f"/vendor/lib*/{name}" for name in _ANDROID_DRIVERS)]
    else:
        triplet = abi.glibc.partition(".")[0]
        folders = [f"/usr/lib/{triplet}", f"/lib/{triplet}", "/usr/lib64", "/usr/lib", "/lib"]
        libraries = [f"{folder}/{name}" for folder in folders for name in _LINUX_LIBRARIES]
        libraries += [abi.loader, "/lib/ld-musl-*", "/etc/ld.so.preload"]
        drivers = [f"{folder}/{name}" for folder in folders for name in _LINUX_DRIVERS]
    return f"""
    present() {{ for file; do [ ! -f "$file" ] || echo "$file"; done; }}
    echo @@serials; cat {" ".join(_SERIALS)}
    {"settings get secure android_id" if facts.android else ""}  # emulators share a serial number
    echo; echo @@addresses
    for port in {"" if facts.android else "/sys/class/net/*"}; do  # those that are burnt in
      [ -e $port/device ] && read -r kind <$port/addr_assign_type && [ "$kind" = 0 ] &&
        cat $port/address
    done
    echo @@system; cat {" ".join(_SYSTEM)}
    echo; echo @@modules; cat {" ".join(_MODULES)}
    echo; echo @@properties; {"getprop" if facts.android else ""}
    echo @@libraries; present {" ".join(libraries)}
    echo @@drivers; present {" ".join(drivers)} /etc/vulkan/icd.d/* /usr/share/vulkan/icd.d/*
    for icd in /etc/OpenCL/vendors/*.icd; do
      [ -f "$icd" ] || continue
      read -r library <"$icd"; present "$icd" "$library"
      for folder in {" ".join(folders)}; do present "$folder/$library"; done
    done
    echo @@variables; env
    true"""
