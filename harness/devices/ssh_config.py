"""How to reach a board: its entry, filled in from the user's own SSH files."""

import getpass
import glob
import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import paramiko

from harness.core.device import Device
from harness.core.errors import UsageError

_MOST_HOPS = 8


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
        config = paramiko.SSHConfig.from_text(_with_includes(path) if path.exists() else "")
        user, _, host = (device.host or "").rpartition("@")
        return _route(config, device, host, device.user or user, device.port, depth=0)
    except (paramiko.SSHException, ValueError, RecursionError) as error:
        raise UsageError(f"{device.name}: cannot use {path}: {error}.") from None


def _with_includes(path: Path) -> str:
    """paramiko knows nothing of `Include`."""

    def included(line: re.Match[str]) -> str:
        patterns = [
            Path("~/.ssh").expanduser() / Path(p).expanduser() for p in shlex.split(line[1])
        ]
        files = [file for each in patterns for file in sorted(glob.glob(str(each)))]  # noqa: PTH207
        # After an included file, the block that the line stood in goes on.
        blocks = re.findall(r"(?im)^[ \t]*(?:host|match)[ \t=].*", line.string[: line.start()])
        resume = blocks[-1] if blocks else "Host *"
        return "".join(f"{_with_includes(Path(file))}\n{resume}\n" for file in files)

    return re.sub(r"(?im)^[ \t]*include[ \t=]+(.+)$", included, path.read_text(errors="replace"))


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
    hops: list[Hop] = []
    # Only the first of a list of jump hosts is reached by a proxy of its own.
    if first and options.get("proxyjump", "none").lower() != "none":
        for jump in options["proxyjump"].split(","):
            to = urlsplit(f"ssh://{jump.strip().removeprefix('ssh://')}")
            name = to.netloc.rpartition("@")[2].removesuffix(f":{to.port}").strip("[]")
            hops += _route(
                config, device, name, to.username, to.port, depth=depth + 1, first=not hops
            )
    own_key = [device.key] if device.key and not depth else []
    keys = [*own_key, *(Path(key).expanduser() for key in options.get("identityfile", ()))]
    known = shlex.split(options.get("userknownhostsfile", "~/.ssh/known_hosts"))
    strictness = options.get("stricthostkeychecking", "yes").lower()
    hop = Hop(
        host=options["hostname"],
        port=port or int(options.get("port", 22)),
        user=user or options.get("user") or getpass.getuser(),
        keys=tuple(key for key in keys if key in own_key or key.exists()),
        known_hosts=(device.known_hosts,)
        if device.known_hosts
        else (*(Path(file).expanduser() for file in known), Path("/etc/ssh/ssh_known_hosts")),
        known_as=options.get("hostkeyalias"),
        accept_new=strictness in ("accept-new", "no", "off"),
        proxy_command=options.get("proxycommand"),
    )
    return [*hops, hop]
