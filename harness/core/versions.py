"""Whether two spellings name one version."""

import re

_COMMIT = re.compile(r"[0-9a-f]{7,40}")


def same_version(one: str, other: str) -> bool:
    """`v2.14-rc` is `2.14rc0`, `2.9` is `2.9.0`, and a commit's hash may be cut short."""
    short, long = sorted((_plain(one), _plain(other)), key=len)
    return long.startswith(short) if _COMMIT.fullmatch(short) else short == long


def _plain(version: str) -> str:
    text = re.sub(r"[-.]?rc0?$", "rc", version.strip().lower().removeprefix("v"))
    return re.sub(r"(\.0)+(?=rc$|$)", "", text)
