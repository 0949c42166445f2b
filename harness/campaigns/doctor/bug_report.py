"""The doctor's remarks as a file that can be published.

Nothing is searched for and masked: only what was written to be anonymous goes in.
"""

import platform
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from harness.campaigns.doctor.remark import Remark
from harness.core.errors import UsageError
from harness.core.files import replace_file

_HEADING = "# harness doctor\n\nThis report of `harness doctor` has no serial number or address.\n"


def require_writable(path: Path) -> None:
    """Only an earlier report may be replaced."""
    try:
        if path.exists() and not (path.is_file() and _is_report(path)):
            raise UsageError(f"--report: {path} exists, and is no such report. Name a new file.")
    except OSError as error:
        raise UsageError(f"--report: cannot use {path}: {error.strerror}.") from None


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_HEADING)) == _HEADING.encode()


def write_bug_report(path: Path, remarks: Sequence[Remark]) -> None:
    host = f"{platform.system()} {platform.release()} on {platform.machine()}"
    lines = [_HEADING, f"harness {version('harness')}, Python {platform.python_version()}, {host}"]
    public = [each for each in remarks if each.anonymous]
    for number, device in enumerate(dict.fromkeys(each.subject for each in public), 1):
        lines += ["", f"## Device {number}", ""]  # its own name is often its serial number
        lines += [f"- **{it.condition}** {it.anonymous}" for it in public if it.subject == device]
    require_writable(path)
    replace_file(path.resolve(), "\n".join([*lines, ""]))
