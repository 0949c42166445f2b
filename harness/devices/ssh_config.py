"""How to reach a board: its entry, filled in from the user's own SSH files."""

import getpass
import glob
import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import paramiko

from harness.core.device import Device
from harness.core.errors import UsageError

_MOST_HOPS = 8
_UNTIL_COMMENT = r'(?im)^(?![ \t]*proxycommand)((?:[^"\n]|"[^"\n]*")*?)(?<!\S)#.*'


class _Config(paramiko.SSHConfig):
    # paramiko would fill in the file's own user and port, where the entry may have others.
    TOKENS_BY_CONFIG_KEY = {
        key: paramiko.SSHConfig.TOKENS_BY_CONFIG_KEY[key] for key in ("hostname", "match-exec")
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
    try:
        config = _Config.from_text(_for_paramiko(path) if path.exists() else "")
        user, _, host = (device.host or "").rpartition("@")
        return _route(config, device, host, device.user or user, device.port, depth=0)
    except (paramiko.SSHException, ValueError, RecursionError) as error:
        raise UsageError(f"{device.name}: cannot use {path}: {error}.") from None


def _for_paramiko(path: Path) -> str:
    """It knows nothing of `Include`, of a comment after a value, or of quotes in a list."""

    def included(line: re.Match[str]) -> str:
        patterns = [
            Path("~/.ssh").expanduser() / Path(p).expanduser() for p in shlex.split(line[1])
        ]
        files = [file for each in patterns for file in sorted(glob.glob(str(each)))]  # noqa: PTH207
        # After an included file, the block that the line stood in goes on.
        blocks = re.findall(r"(?im)^[ \t]*(?:host|match)[ \t=].*", line.string[: line.start()])
        resume = blocks[-1] if blocks else "Host *"
        return "".join(f"{_for_paramiko(Path(file))}\n{resume}\n" for file in files)

    def requoted(line: re.Match[str]) -> str:
        return f"UserKnownHostsFile {shlex.join(shlex.split(line[1]))}"

    text = re.sub(_UNTIL_COMMENT, r"\1", path.read_text(errors="replace"))
    text = re.sub(r"(?im)^[ \t]*userknownhostsfile[ \t=]+(.+)$", requoted, text)
    return re.sub(r"(?im)^[ \t]*include[ \t=]+(.+)$", included, text)


def _route(
    config: paramiko.SSHConfig,
    device: Device,
    alias: str,
    user: str | None,
    port: int | None,
    *,
    depth: int,
    first: bool = True,
) -> list[Hop]:
    if depth > _MOST_HOPS:
        raise ValueError("its ProxyJump lines go round in a circle")
    options = config.lookup(alias)
    host, port = options["hostname"], port or int(options.get("port", 22))
    user = user or options.get("user") or getpass.getuser()
    tokens = {"%": "%", "h": host, "n": alias, "p": str(port), "r": user}
    tokens |= {"d": str(Path.home()), "u": getpass.getuser()}

    def filled(text: str) -> str:
        return re.sub("%(.)", lambda token: tokens.get(token[1], token[0]), text)

    def file(name: str) -> Path:
        return Path(os.path.expandvars(filled(name))).expanduser()

    # Of the two, the one that comes first counts, even if it says "none".
    proxy = next((key for key in options if key in ("proxyjump", "proxycommand")), "")
    way = options.get(proxy) or "none"
    hops: list[Hop] = []
    # Only the first of a list of jump hosts is reached by a proxy of its own.
    if first and proxy == "proxyjump" and way.lower() != "none":
        for jump in filled(way).split(","):
            to = urlsplit(f"ssh://{jump.strip().removeprefix('ssh://')}")
            name = to.netloc.rpartition("@")[2].removesuffix(f":{to.port}").strip("[]")
            hops += _route(
                config, device, name, to.username, to.port, depth=depth + 1, first=not hops
            )
    own_key = [device.key] if device.key and not depth else []
    keys = [*own_key, *map(file, options.get("identityfile", ()))]
    known = options.get("userknownhostsfile", "~/.ssh/known_hosts ~/.ssh/known_hosts2")
    known_files = map(file, shlex.split(os.devnull if known == "none" else known))
    strictness = options.get("stricthostkeychecking", "yes").lower()
    hop = Hop(
        host=host,
        port=port,
        user=user,
        keys=tuple(key for key in keys if key in own_key or key.exists()),
        known_hosts=(device.known_hosts,)
        if device.known_hosts
        else (*known_files, Path("/etc/ssh/ssh_known_hosts")),
        known_as=options.get("hostkeyalias"),
        accept_new=strictness in ("accept-new", "no", "off", "false"),
        proxy_command=filled(way) if proxy == "proxycommand" and way != "none" else None,
    )
    return [*hops, hop]
