"""How to reach a board: its entry, filled in by what `ssh -G` makes of the user's SSH files."""

import getpass
import os
import pwd
import re
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import paramiko

from harness.core.device import Device
from harness.core.errors import UsageError

_MOST_HOPS = 8
_CIRCLE = "its ProxyJump lines go round in a circle"
_DEADLINE = 30  # for the commands of its "Match exec" lines
_KNOWN_HOSTS = {
    "userknownhostsfile": "~/.ssh/known_hosts ~/.ssh/known_hosts2",
    "globalknownhostsfile": "/etc/ssh/ssh_known_hosts",
}


@dataclass(frozen=True)
class Hop:
    """One SSH server on the way to a board, or the board itself."""

    host: str
    port: int
    user: str
    keys: tuple[Path, ...]  # none: the usual ones in ~/.ssh
    known_hosts: tuple[Path, ...]
    known_as: str | None  # HostKeyAlias
    accept_new: bool
    proxy_command: str | None


def route(device: Device) -> list[Hop]:
    """The jump hosts in order, and then the board."""
    path = Path("~/.ssh/config").expanduser()
    user, _, host = (device.host or "").rpartition("@")
    try:
        return _route(path, device, host, device.user or user, device.port, depth=0)
    except (paramiko.SSHException, subprocess.TimeoutExpired, OSError, ValueError) as error:
        raise UsageError(f"{device.name}: cannot use {path}: {error}.") from None


def _options(
    config: Path, alias: str, user: str | None, port: int | None, key: Path | None
) -> dict[str, list[str]]:
    """The values that count for a host, by their names in lower case."""
    if not config.exists():
        return {}
    if not shutil.which("ssh"):  # paramiko reads a plain file well, but knows nothing of Include
        found = paramiko.SSHConfig.from_path(config).lookup(alias).items()
        return {name: it if isinstance(it, list) else [it] for name, it in found if it}
    flags = [f"-{flag}{value}" for flag, value in {"l": user, "p": port, "i": key}.items() if value]
    done = subprocess.run(
        ["ssh", "-GT", "-F", config, *flags, "--", alias],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=_DEADLINE,
    )
    if done.returncode:
        said = " ".join(os.fsdecode(done.stderr).split())
        raise ValueError(_CIRCLE if "jumphost loop" in said else said)
    options = defaultdict(list)
    for line in os.fsdecode(done.stdout).splitlines():
        name, _, value = line.partition(" ")
        options[name].append(value)
    return options


def _route(
    config: Path,
    device: Device,
    alias: str,
    user: str | None,
    port: int | None,
    *,
    depth: int,
    first: bool = True,
) -> list[Hop]:
    if depth > _MOST_HOPS:
        raise ValueError(_CIRCLE)
    own_key = None if depth else device.key
    lists = _options(config, alias, user, port, own_key)
    options = _KNOWN_HOSTS | {name: values[0] for name, values in lists.items()}
    host, port = options.get("hostname", alias), port or int(options.get("port", 22))
    user = user or options.get("user") or getpass.getuser()
    tokens = {"%": "%", "h": host, "n": alias, "p": str(port), "r": user}
    tokens |= {"d": str(Path.home()), "u": getpass.getuser()}

    def filled(text: str) -> str:  # ssh leaves this until it connects
        return re.sub("%(.)", lambda token: tokens.get(token[1], token[0]), text)

    hops: list[Hop] = []
    jumps = options.get("proxyjump", "none")
    # Only the first of a list of jump hosts is reached by a proxy of its own.
    if first and jumps != "none":
        for jump in filled(jumps).split(","):
            to = urlsplit(f"ssh://{jump.strip().removeprefix('ssh://')}")
            name = to.netloc.rpartition("@")[2].removesuffix(f":{to.port}").strip("[]")
            hops += _route(
                config, device, name, to.username, to.port, depth=depth + 1, first=not hops
            )
    keys = [
        Path(os.path.expandvars(filled(it))).expanduser() for it in lists.get("identityfile", ())
    ]
    known_files = [file for name in _KNOWN_HOSTS for file in _files(options[name])]
    strictness = options.get("stricthostkeychecking", "yes").lower()
    hop = Hop(
        host=host,
        port=port,
        user=user,
        keys=tuple(dict.fromkeys(filter(None, (own_key, *filter(Path.exists, keys))))),
        known_hosts=(device.known_hosts,) if device.known_hosts else tuple(known_files),
        known_as=options.get("hostkeyalias"),
        accept_new=strictness in ("accept-new", "no", "off", "false"),
        proxy_command=filled(options.get("proxycommand", "")) or None,
    )
    return [*hops, hop]


def _files(listed: str) -> Iterator[Path]:
    """ssh prints them with no quotes, and takes `~` from the account, whatever $HOME says."""
    for name in re.split(r" (?=[/~])", os.devnull if listed == "none" else listed):
        path = Path(name).expanduser()
        with suppress(KeyError, ValueError):
            if not path.is_relative_to(Path.home()):
                yield Path.home() / path.relative_to(pwd.getpwuid(os.getuid()).pw_dir)
        yield path
