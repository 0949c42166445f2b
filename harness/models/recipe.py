"""The identity of the code that fills a cache entry, so that an upgrade never finds a stale one."""

from functools import cache
from pathlib import Path

from harness.core.digest import digest_of, file_digest, tree_digest

_PACKAGE = Path(__file__).parent.parent


@cache
def recipe(*parts: str) -> str:
    """`parts` are files or folders of this package."""
    paths = [_PACKAGE / part for part in parts]
    return digest_of([tree_digest(path) if path.is_dir() else file_digest(path) for path in paths])
