"""Which version this runtime is, and which older ones it can write files for."""

import json
from pathlib import Path

VERSION: str = json.loads((Path(__file__).parents[1] / "manifest.json").read_bytes())["version"]

KNOWN = tuple(dict.fromkeys(["0.1", "0.2", "0.3", "0.4", VERSION]))
"""Oldest first."""


def has(version: str, since: str) -> bool:
    """Whether a runtime has what came with the version `since`."""
    return KNOWN.index(version) >= KNOWN.index(since)
