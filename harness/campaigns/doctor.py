"""What this machine lacks and how to get it; and a short self-test of a device."""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path

from harness.campaigns.session import Session, Settings, open_session
from harness.config.catalog import load_catalog
from harness.config.devices import lab_devices, lab_folder
from harness.core.cache import cache_dir, home_dir
from harness.core.case import Case
from harness.core.data import Choice, Frozen
from harness.core.errors import ExitCode, HarnessError
from harness.core.figures import size
from harness.core.result import Status
from harness.core.scenario import ONCE
from harness.lab.lab import has_private_binfmt, namespace_trouble
from harness.lab.packages import is_fetched
from harness.report.wording import gpus
from harness.scheduler.fleet.reach import reachable, statuses
from harness.store.results import Store

_ROOM = 1_000_000_000
_MODEL = "ocr_rec"


class Condition(Choice):
    OK = "ok"
    ABSENT = "absent"  # only some uses need it
    BROKEN = "broken"


class Remark(Frozen):
    subject: str
    condition: Condition = Condition.OK
    text: str
    exit_code: ExitCode = ExitCode.OK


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
            yield _broken(subject, str(error), getattr(error, "exit_code", ExitCode.LAB))
    yield _program("git", "builds named intree@<git ref>, and bisect", "git")
    yield _program("adb", "authorising phones by hand (adbutils brings its own server)", "adb")
    yield _lab()


def examine_devices(wanted: Sequence[str], settings: Settings) -> Iterator[Remark]:
    """Reach each device, and have it run the built-in model once. No run is recorded."""
    with open_session("doctor", settings) as session:
        chosen = [session.devices[name] for name in session.select(wanted)]
        for seen in statuses(chosen, gpus=True):
            if seen.facts:
                facts = seen.facts.model_dump(
                    exclude={"gpus", "cpu_features"}, exclude_defaults=True
                )
                text = ", ".join(f"{key} {value}" for key, value in facts.items())
                yield Remark(subject=seen.name, text=text)
            if found := gpus(seen.facts):
                yield Remark(subject=seen.name, text=found)
            if seen.trouble:
                yield _broken(seen.name, seen.trouble.removeprefix(f"{seen.name}: "))
            else:
                yield _self_test(seen.name, session)


def _self_test(name: str, session: Session) -> Remark:
    case = Case(device=name, model=session.catalog.model(_MODEL), scenario=ONCE)
    (result,) = session.probe([case])
    if result.status == Status.PASS:
        return Remark(subject=name, text=f"ran {_MODEL}: {result.metrics.checked} right answers")
    said = " ".join(f"{each.message} {each.advice}".strip() for each in result.findings)
    code = ExitCode.FAILED if result.status == Status.FAIL else ExitCode.LAB
    return _broken(name, said or result.reason, code)


def _broken(subject: str, text: str, code: ExitCode = ExitCode.LAB) -> Remark:
    return Remark(subject=subject, condition=Condition.BROKEN, text=text, exit_code=code)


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


def _program(name: str, use: str, package: str) -> Remark:
    if path := shutil.which(name):
        return Remark(subject=name, text=path)
    text = f"needed only for {use}. Install it: sudo apt-get install {package}"
    return Remark(subject=name, condition=Condition.ABSENT, text=text)


def _lab() -> Remark:
    lack = namespace_trouble()
    if not shutil.which("apt-get"):
        lack = "it needs apt: Debian 12, Ubuntu 24.04 or later, or a container of one."
    if lack or not is_fetched():
        text = lack or "its programs are not fetched yet. Run `harness lab setup`."
        return Remark(subject="emulated lab", condition=Condition.ABSENT, text=text)
    state = "up" if lab_devices(lab_folder()) else "down; `harness lab up` starts it"
    how = "" if has_private_binfmt() else " (boards use a launcher: no private binfmt_misc)"
    return Remark(subject="emulated lab", text=state + how)
