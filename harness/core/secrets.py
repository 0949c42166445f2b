"""Keeping secrets out of records, logs and messages.

A value may be a secret if a file gives it to a variable that is not known to be harmless, or if
the harness's own environment has it under a name such as `HF_TOKEN`.
"""

import hashlib
import hmac
import json
import os
import re
from collections.abc import Mapping
from functools import lru_cache
from secrets import token_hex
from urllib.parse import quote

MASK = "[secret]"
SHORTEST = 8  # a shorter value would be found in any text
_SALTED = "salted:"
_TELLING = re.compile(
    r"TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|COOKIE|APIKEY|(^|_)(KEY|PASS|PAT|AUTH|PWD)(_|$)",
    re.IGNORECASE,
)
_NOT_TELLING = re.compile(r"PWD|OLDPWD|TOKENIZERS_PARALLELISM|.*_(SOCK|FILE|DIR|PATH)")
_HARMLESS = re.compile(
    r"\w*(PATH|_DIR|_HOME|_THREADS)|HOME|LANG|TZ|TMPDIR|PYTHON\w+|HARNESS_\w+"
    r"|(LC|LD|OMP|KMP|MKL|OPENBLAS|MALLOC|QEMU|OCL|POCL|MESA|RUSTICL|FLAGS|GLOG)_\w+"
)
_IN_URL = re.compile(
    r"(?<=://)[^/\s\"'<>]+@"
    r"|(?P<name>[?&][\w.-]*(?:token|secret|passw|key|sig|auth|credential)[\w.-]*=)[^&#\s\"'<>\\]+",
    re.IGNORECASE,
)
_registered: set[str] = set()


def is_secret(name: str, value: str) -> bool:
    """Whether a value that a file gives to a variable must not be shown."""
    return len(value) >= SHORTEST and (_is_telling(name) or not _HARMLESS.fullmatch(name))


def register(env: Mapping[str, str]) -> None:
    """From now on `redact` hides those of these values that may be secret."""
    _registered.update(value for name, value in env.items() if is_secret(name, value))


def redact(text: str) -> str:
    """The text without any known secret, nor a password or token in a URL."""
    inherited = (os.environ[name] for name in _telling(tuple(os.environ)))
    for spelling in _spellings(frozenset((*_registered, *inherited))):
        text = text.replace(spelling, MASK)
    return _IN_URL.sub(_without_secret, text) if "://" in text else text


def conceal(text: str) -> str:
    """The text with a salted stand-in for each registered secret, which `reveal` takes back."""
    for value in sorted(_registered, key=len, reverse=True):
        if value in text:
            text = text.replace(value, _stand_in(value))
    return text


def reveal(text: str) -> str:
    for value in tuple(_registered) if f"[{_SALTED}" in text else ():
        text = text.replace(_stand_in(value), value)
    return text


def _stand_in(value: str) -> str:
    return f"[{salted(value)[:23]}]"


def salted(value: str) -> str:
    """What a record keeps of a value. It is the same from run to run in one `HARNESS_HOME`."""
    if is_salted(value):
        return value
    digest = hmac.new(_salt(), value.encode(errors="surrogateescape"), hashlib.sha256)
    return _SALTED + digest.hexdigest()


def is_salted(value: str) -> bool:
    return bool(re.fullmatch(f"{_SALTED}[0-9a-f]{{64}}", value))


def _without_secret(found: re.Match[str]) -> str:
    return f"{found['name']}{MASK}" if found["name"] else ""


def _is_telling(name: str) -> bool:
    return bool(_TELLING.search(name)) and not _NOT_TELLING.fullmatch(name)


@lru_cache(maxsize=4)
def _telling(names: tuple[str, ...]) -> list[str]:
    return [name for name in names if _is_telling(name)]


@lru_cache(maxsize=4)
def _spellings(values: frozenset[str]) -> list[str]:
    """As it is, line by line, and as Python, JSON and URLs escape it. The longest come first."""
    found = {
        spelling
        for value in values
        if len(value) >= SHORTEST
        for spelling in (
            value,
            *value.splitlines(),
            repr(value)[1:-1],
            json.dumps(value)[1:-1],
            quote(value, safe="", errors="replace"),
        )
    }
    return sorted((each for each in found if len(each) >= SHORTEST), key=len, reverse=True)


def _salt() -> bytes:
    """It stays out of every run's folder, so a published digest cannot be tried against guesses."""
    # Errors are redacted, so this module comes before those that raise them.
    from filelock import FileLock

    from harness.core.cache import home_dir
    from harness.core.files import replace_file

    if not (path := home_dir() / "salt").exists():
        with FileLock(f"{path}.lock"):
            if not path.exists():
                replace_file(path, token_hex(32))
    return path.read_bytes()
