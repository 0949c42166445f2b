"""One line of the doctor's."""

from harness.core.data import Choice, Frozen
from harness.core.errors import ExitCode


class Condition(Choice):
    OK = "ok"
    ABSENT = "absent"  # only some uses need it
    LIMITED = "limited"  # cases run, and something is lost
    BROKEN = "broken"


class Remark(Frozen):
    subject: str
    condition: Condition = Condition.OK
    text: str
    exit_code: ExitCode = ExitCode.OK
    anonymous: str | None = None  # the text for a bug report; None leaves the remark out of it


def broken(
    subject: str, text: str, code: ExitCode = ExitCode.LAB, *, anonymous: str | None = None
) -> Remark:
    return Remark(
        subject=subject, condition=Condition.BROKEN, text=text, exit_code=code, anonymous=anonymous
    )
