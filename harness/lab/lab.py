"""Starting and stopping the emulated lab. All of its state is in one folder."""

import contextlib
import dataclasses
import fcntl
import json
import logging
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
from filelock import FileLock

from harness.config.devices import devices_text, lab_devices
from harness.core.device import Device
from harness.core.errors import LabError, UsageError
from harness.devices.connect import open_link
from harness.lab import boards, phone, shared
from harness.lab.folder import claim, is_claimed
from harness.lab.packages import Programs, fetch
from harness.lab.ports import Ports

log = logging.getLogger(__name__)

_NAMESPACES = ("unshare", "--map-root-user", "--mount", "--pid", "--kill-child", "--mount-proc")
_MOUNT_BINFMT = ("mount", "-t", "binfmt_misc", "none", "/proc/sys/fs/binfmt_misc")
_START_DEADLINE = 60
_SUPERVISOR = Path(__file__).with_name("supervisor.py")


def namespace_trouble() -> str | None:
    """Why this user cannot make the namespaces that the lab needs, and the cure."""
    if sys.platform != "linux":
        return "it needs Linux. Run it in a Debian container or virtual machine."
    for program in ("unshare", "nsenter", "mount"):
        if not shutil.which(program):
            return f"there is no {program}. Install util-linux and mount."
    done = subprocess.run([*_NAMESPACES, "--net", "true"], capture_output=True, text=True)
    if not done.returncode:
        return None
    return (
        f"user namespaces are not allowed ({done.stderr.strip()}). On Ubuntu, run `sudo sysctl "
        "kernel.apparmor_restrict_unprivileged_userns=0`; start a container with --privileged."
    )


def has_private_binfmt() -> bool:
    """True from Linux 6.7 on."""
    return not subprocess.run([*_NAMESPACES, *_MOUNT_BINFMT], capture_output=True).returncode


class Lab:
    def __init__(self, folder: Path, *, shared: bool = False, binfmt: bool = True) -> None:
        self._shared = shared
        self.folder = folder
        self._binfmt = binfmt

    @property
    def devices(self) -> dict[str, Device]:
        """None while the lab is down."""
        return lab_devices(self.folder)

    @property
    def environment(self) -> dict[str, str]:
        """The variables that point `harness`, and `adb`, at this lab."""
        server = self.devices[phone.PIXEL.name].adb_server or ""
        return {"HARNESS_LAB": str(self.folder), "ADB_SERVER_SOCKET": server}

    def up(self) -> None:
        """Start the lab if it is down, and have it stay until `down`."""
        with self.in_use():
            (self.folder / "stay").touch()

    def down(self) -> bool:
        """Stop the lab and all that runs on its devices. False if it was not up."""
        if not is_claimed(self.folder):
            return False
        with self._control():
            return self._stop()

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        """Have the lab up. Unless `up` was called, it ends with its last user, even if killed."""
        control = self._control()
        with (self.folder / "users.lock").open("w") as users:
            try:
                with control:
                    fcntl.flock(users, fcntl.LOCK_SH)
                    if not self.devices:
                        self._start()
                    elif self._shared and not (self.folder / "shared.yaml").exists():
                        raise UsageError("the lab is up, and not shared. Run `harness lab down`.")
                yield
            finally:
                with control, contextlib.suppress(BlockingIOError):
                    fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    if not (self.folder / "stay").exists():
                        self._stop()

    def process(self) -> psutil.Process | None:
        """The ancestor of all the lab's processes."""
        with contextlib.suppress(FileNotFoundError, ValueError, psutil.Error):
            found = psutil.Process(int((self.folder / "pid").read_text()))
            # The id may be another's by now.
            if " ".join(found.cmdline()).endswith(f"{_SUPERVISOR.name} {self.folder}"):
                return found
        return None

    def _control(self) -> FileLock:
        claim(self.folder)
        return FileLock(self.folder / "control.lock")

    def _stop(self) -> bool:
        process = self.process()
        if process:
            with contextlib.suppress(psutil.NoSuchProcess):
                # The supervisor's parent ends once the kernel has emptied the namespace.
                for supervisor in process.children() or [process]:
                    supervisor.kill()
                while process.status() != psutil.STATUS_ZOMBIE:
                    time.sleep(0.02)
        with contextlib.suppress(FileNotFoundError, ValueError):
            plan = json.loads((self.folder / "plan.json").read_text())
            shutil.rmtree(plan["sockets"], ignore_errors=True)
        for name in ("devices.yaml", "shared.yaml", "plan.json", "pid", "stay"):
            (self.folder / name).unlink(missing_ok=True)
        return process is not None

    def _start(self) -> None:
        if trouble := namespace_trouble():
            raise LabError(f"the emulated lab cannot start: {trouble}")
        programs = fetch()
        self._stop()
        (self.folder / "logs").mkdir(exist_ok=True)
        listing = self.folder / "devices.new"
        listing.unlink(missing_ok=True)
        with Ports() as ports:
            devices = self._assemble(programs, ports)
            listing.write_text(devices_text(devices))
            self._launch(listing, ports)
        with ThreadPoolExecutor() as pool:
            list(pool.map(self._await, devices))
        if self._shared:
            self._await_hosts()
        listing.rename(self.folder / "devices.yaml")
        log.info("the emulated lab is up: %s", ", ".join(each.name for each in devices))

    def _launch(self, listing: Path, ports: Ports) -> None:
        """The supervisor inherits the ports and the listing's lock, and holds them to its end."""
        with listing.open() as held, (self.folder / "logs/lab.log").open("w") as output:
            fcntl.flock(held, fcntl.LOCK_EX)
            pid = subprocess.Popen(
                [*_NAMESPACES, sys.executable, "-I", _SUPERVISOR, self.folder],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd="/",
                pass_fds=[held.fileno(), *ports.descriptors],
                start_new_session=True,
            ).pid
        (self.folder / "pid").write_text(str(pid))

    def _assemble(self, programs: Programs, ports: Ports) -> list[Device]:
        """Lay out each device's files, and write the supervisor's plan."""
        # Not in the lab's folder, whose path may be too long for a Unix socket.
        sockets = Path(tempfile.mkdtemp(prefix="harness-lab-", dir="/tmp"))
        network = self.folder / "network"
        network.touch()
        devices, services, rules = [], [], set()
        binfmt = self._binfmt and has_private_binfmt()
        for each in (phone.PIXEL, *boards.BOARDS, phone.QUIRKY):
            folder = self.folder / each.name
            if isinstance(each, phone.EmulatedPhone):
                device, own = phone.assemble(programs, each, folder, sockets / each.server, network)
                services += own
            else:
                rule = boards.binfmt_rule(programs, each) if binfmt else None
                port = ports.reserve()
                device, service = boards.assemble(programs, each, folder, port, binfmt=bool(rule))
                services.append(service)
                rules |= {rule} if rule else set()
            devices.append(device)
        if self._shared:
            services += shared.assemble(programs, self.folder, sockets, ports.reserve(), devices)
        for service in services:
            (self.folder / f"logs/{service.name}.log").unlink(missing_ok=True)
        loopback = (str(programs.busybox()), "ip", "link", "set", "lo", "up")
        plan = {
            "prepare": [("unshare", f"--net={network}", *loopback), *[_MOUNT_BINFMT] * bool(rules)],
            "binfmt": sorted(rules),
            "services": [dataclasses.asdict(service) for service in services],
            "sockets": str(sockets),
        }
        (self.folder / "plan.json").write_text(json.dumps(plan, indent=2))
        return devices

    def _await(self, device: Device) -> None:
        deadline = time.monotonic() + _START_DEADLINE
        while True:
            try:
                open_link(device).close()
                return
            except LabError as error:
                if time.monotonic() > deadline or not self.process():
                    logs = [self.folder / f"logs/{name}.log" for name in ("lab", device.name)]
                    said = "".join(each.read_text() for each in logs if each.exists())
                    last = "\n".join(said.splitlines()[-5:])
                    raise LabError(f"the emulated lab did not start. {error}\n{last}") from None
            time.sleep(0.05)

    def _await_hosts(self) -> None:
        deadline = time.monotonic() + 3 * _START_DEADLINE
        while not shared.is_ready(self.folder):
            if time.monotonic() > deadline or not self.process():
                raise LabError(f"the shared lab did not start. See {self.folder / 'logs'}.")
            time.sleep(0.1)
