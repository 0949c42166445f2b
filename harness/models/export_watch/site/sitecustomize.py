"""Python runs this before an export script, and before any Python that the script starts.

It appends a line to the file that HARNESS_EXPORT_LOG names for each path that is used, with
the time at which that had last changed.
"""

from __future__ import annotations

import contextlib
import json
import os
import sys
from pathlib import Path
from typing import Any

_log = os.open(os.environ["HARNESS_EXPORT_LOG"], os.O_WRONLY | os.O_APPEND)


def _note(use: str, path: object) -> None:
    if isinstance(path, (str, bytes, os.PathLike)):
        whole = os.path.abspath(os.fsdecode(path))  # noqa: PTH100
        changed = Path(whole).stat().st_ctime_ns if Path(whole).exists() else 0
        os.write(_log, f"{json.dumps([use, whole, changed])}\n".encode())


def _watch(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open":
        _note("write" if arguments[2] & (os.O_WRONLY | os.O_RDWR) else "read", arguments[0])
    elif event == "import":  # of a compiled module, which is not opened by Python
        _note("read", arguments[1])
    elif event in ("ctypes.dlopen", "sqlite3.connect"):
        _note("read", arguments[0])
    elif event in ("os.listdir", "os.scandir"):
        # An import lists every folder on the path, whatever it then takes from it.
        if "importlib" not in sys._getframe(2).f_code.co_filename:
            _note("list", "." if arguments[0] is None else arguments[0])
    elif event in ("subprocess.Popen", "os.system"):
        words = arguments[1] if event == "subprocess.Popen" else arguments
        for word in words if isinstance(words, (list, tuple)) else [words]:
            for part in os.fsdecode(word).replace("=", " ").split():
                if Path(part).is_file():  # any other word may be a secret
                    _note("name", part)


def _harmless_watch(event: str, arguments: tuple[Any, ...]) -> None:
    with contextlib.suppress(OSError, TypeError, ValueError):
        _watch(event, arguments)


if hasattr(sys, "addaudithook"):
    sys.addaudithook(_harmless_watch)
