"""Whether a server's key is trusted, by OpenSSH's reading of `known_hosts`.

paramiko's own knows no pattern, no revocation and only one key of a type, and gives up on a whole
file for one line that it cannot read.
"""

import base64
import hmac
import os
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import paramiko

from harness.core.errors import LabError
from harness.devices.ssh_config import Hop

HOST_KEY = "host-key"


class _Line(NamedTuple):
    marker: str
    hosts: str
    key_type: str
    key: str

    def names(self, host: str) -> bool:
        if self.hosts.startswith("|1|"):
            with suppress(ValueError):
                salt, digest = map(base64.b64decode, self.hosts[3:].split("|"))
                return hmac.digest(salt, host.encode(), "sha1") == digest
        patterns = self.hosts.lower().replace("[", "[[]").split(",")  # a bracket is no wildcard
        fitting = [each for each in patterns if fnmatchcase(host, each.removeprefix("!"))]
        return bool(fitting) and not any(each.startswith("!") for each in fitting)


def _lines(hop: Hop) -> Iterator[_Line]:
    for file in filter(os.path.isfile, hop.known_hosts):
        for line in file.read_text(errors="replace").splitlines():
            words = line.split() if line.lstrip().startswith("@") else ["", *line.split()]
            if len(words) >= 4 and not words[1].startswith("#"):
                yield _Line(*words[:4])


class HostKeys(paramiko.MissingHostKeyPolicy):
    """The policy of a client that has no keys of its own, so that it is asked about every one."""

    def __init__(self, name: str, hop: Hop) -> None:
        self._name, self._hop = name, hop
        bare = (hop.known_as or hop.host).lower()
        self._host = bare if hop.known_as or hop.port == 22 else f"[{bare}]:{hop.port}"
        lines = list(_lines(hop))
        own, portless = ([line for line in lines if line.names(h)] for h in (self._host, bare))
        self._is_known = any(not line.marker for line in own)
        # ssh takes the key that it knows from port 22 on any other, and then records nothing.
        self._trusted = [line for line in (own if self._is_known else portless) if not line.marker]
        self._revoked = {line.key for line in (*own, *portless) if line.marker == "@revoked"}

    def transport(self, *arguments: Any, **keywords: Any) -> paramiko.Transport:
        """One that asks a server with several keys for a type that we know."""
        transport = paramiko.Transport(*arguments, **keywords)
        known = {line.key_type for line in self._trusted}
        known |= {"rsa-sha2-256", "rsa-sha2-512"} if "ssh-rsa" in known else set()
        options = transport.get_security_options()
        options.key_types = sorted(options.key_types, key=lambda each: each not in known)
        return transport

    def missing_host_key(
        self, client: paramiko.SSHClient, hostname: str, key: paramiko.PKey
    ) -> None:
        hop, file = self._hop, self._hop.known_hosts[0]
        if key.get_base64() in self._revoked:
            trouble = f"({key.fingerprint}) is revoked. Give the board a new one."
        elif any(line.key == key.get_base64() for line in self._trusted):
            return
        elif self._is_known:
            trouble = (
                f"changed, to {key.fingerprint}. "
                f"If the board was reinstalled, remove its line from {file}."
            )
        elif hop.accept_new:
            with suppress(OSError):  # ssh too goes on where it cannot write
                self._record(key)
            return
        else:
            trouble = (
                f"({key.fingerprint}) is not in {file}. "
                f"Log in once with `ssh -p {hop.port} {hop.user}@{hop.host}`, and accept it."
            )
        raise LabError(f"{self._name}: the host key of {hop.host} {trouble}", kind=HOST_KEY)

    def _record(self, key: paramiko.PKey) -> None:
        file = self._hop.known_hosts[0]
        file.parent.mkdir(mode=0o700, exist_ok=True)
        unended = file.is_file() and file.read_bytes()[-1:] not in (b"", b"\n")
        with file.open("a") as known:
            known.write("\n" * unended + f"{self._host} {key.get_name()} {key.get_base64()}\n")
