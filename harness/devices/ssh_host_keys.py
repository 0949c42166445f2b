"""Whether a server's key is trusted, by what `ssh-keygen -F` finds in `known_hosts`."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import paramiko

from harness.core.errors import LabError, UsageError
from harness.devices.ssh_config import Hop

HOST_KEY = "host-key"


class _KnownKey(NamedTuple):
    marker: str  # such as "@revoked"
    key_type: str
    key: str


def _look_up(host: str, file: Path) -> Iterator[_KnownKey]:
    if shutil.which("ssh-keygen"):
        done = subprocess.run(["ssh-keygen", "-F", host, "-f", file], capture_output=True)
        for words in map(str.split, os.fsdecode(done.stdout).splitlines()):
            marker = words.pop(0) if words[0].startswith("@") else ""
            if len(words) >= 3 and not words[0].startswith("#"):
                yield _KnownKey(marker, words[1], words[2])
        return
    # paramiko reads a plain file well, but knows no pattern, and would pass over a revocation.
    with suppress(paramiko.hostkeys.InvalidHostKey, ValueError):
        if "@revoked" not in file.read_text():
            for key_type, key in (paramiko.HostKeys(str(file)).lookup(host) or {}).items():
                yield _KnownKey("", key_type, key.get_base64())
            return
    raise UsageError(f"only OpenSSH can read {file}. Install its client (openssh-client).")


class HostKeyPolicy(paramiko.MissingHostKeyPolicy):
    """The policy of a client that has no keys of its own, so that it is asked about every one."""

    def __init__(self, name: str, hop: Hop) -> None:
        self._name, self._hop = name, hop
        bare = (hop.known_as or hop.host).lower()
        self._host = bare if hop.known_as or hop.port == 22 else f"[{bare}]:{hop.port}"
        files = [file for file in hop.known_hosts if file.is_file()]
        found = {
            host: [line for file in files for line in _look_up(host, file)]
            for host in {self._host, bare}
        }
        own, portless = found[self._host], found[bare]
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
