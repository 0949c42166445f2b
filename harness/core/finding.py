"""Something that went wrong, by name."""

from harness.core.data import Frozen


class Finding(Frozen):
    kind: str  # "wrong-output", "version-mismatch", ...
    message: str
    evidence: tuple[str, ...] = ()  # log lines
    advice: str = ""
