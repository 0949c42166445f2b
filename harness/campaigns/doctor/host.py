"""What this machine lacks and how to get it."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path

from harness.campaigns.doctor.remark import Condition, Remark, broken
from harness.campaigns.session import Settings
from harness.config.catalog import load_catalog
from harness.config.devices import lab_devices, lab_folder
from harness.core.cache import cache_dir, home_dir
from harness.core.errors import ExitCode, HarnessError
from harness.core.figures import size
from harness.lab.lab import has_private_binfmt, namespace_trouble
from harness.lab.packages import is_fetched
from harness.scheduler.fleet.reach import reachable
from harness.store.results import Store

_ROOM = 1_000_000_000


def examine_host(settings: Settings) -> Iterator[Remark]:
    looks: dict[str, Callable[[], str]] = {
        "cache": lambda: _folder(cache_dir(), "HARNESS_CACHE"),
        "home": lambda: _folder(home_dir(), "HARNESS_HOME"),
        "database": lambda: f"{len(Store().runs())} runs",
        "compiler": _compiler,
        "devices": lambda: ", ".join(reachable(settings.devices)),
        "catalog": lambda: f"{len(load_catalog(settings.catalog).models)} models",
    }
    for subject, look in looks.items():
        try:
            yield Remark(subject=subject, text=look())
        except (HarnessError, OSError) as error:
            yield broken(subject, str(error), getattr(error, "exit_code", ExitCode.LAB))
    yield _program("git", "builds named intree@<git ref>, and bisect")
    yield _program("adb", "authorising phones by hand (adbutils brings its own server)")
    yield _lab()


def _folder(folder: Path, variable: str) -> str:
    tempfile.TemporaryFile(dir=folder).close()
    free = shutil.disk_usage(folder).free
    if free < _ROOM:
        raise HarnessError(f"{folder} has {size(free)} free. Make room, or set {variable}.")
    return f"{folder}, {size(free)} free"


def _compiler() -> str:
    if not find_spec("ziglang"):
        raise HarnessError("the ziglang package is missing. Install the harness again with pip.")
    return "zig, from the ziglang package"


def _program(name: str, use: str) -> Remark:
    if path := shutil.which(name):
        return Remark(subject=name, text=path)
    apt = f": sudo apt-get install {name}" if shutil.which("apt-get") else "."
    text = f"needed only for {use}. Install it{apt}"
    return Remark(subject=name, condition=Condition.ABSENT, text=text)


def _lab() -> Remark:
    lack = namespace_trouble()
    if not lack and not shutil.which("apt-get"):
        lack = "it needs apt: Debian 12, Ubuntu 24.04 or later, or a container of one."
    if lack or not is_fetched():
        text = lack or "its programs are not fetched yet. Run `harness lab setup`."
        return Remark(subject="emulated lab", condition=Condition.ABSENT, text=text)
    state = "up" if lab_devices(lab_folder()) else "down; `harness lab up` starts it"
    how = "" if has_private_binfmt() else " (boards use a launcher: no private binfmt_misc)"
    return Remark(subject="emulated lab", text=state + how)
