"""The runs that are going on anywhere in the lab: each keeps a notice fresh in the shared files."""

import socket
from datetime import UTC, datetime

from harness.config.shared import Shared
from harness.core.cache import home_dir, slug
from harness.core.data import Frozen
from harness.core.digest import digest_of
from harness.scheduler.hosts.files import SharedFiles
from harness.scheduler.leases.presence import Presence


class Notice(Frozen):
    presence: Presence
    home: str
    at: datetime


class RunDirectory:
    def __init__(self, shared: Shared) -> None:
        self.heartbeat = shared.heartbeat
        self._files = SharedFiles(shared.files)
        self._home = digest_of((socket.gethostname(), home_dir()))

    def announce(self, presence: Presence) -> None:
        notice = Notice(presence=presence, home=self._home, at=datetime.now(UTC))
        self._files.write(f"runs/{slug(presence.run)}.json", notice.model_dump_json().encode())

    def withdraw(self, run: str) -> None:
        for suffix in ("json", "cancel"):
            self._files.remove(f"runs/{slug(run)}.{suffix}")

    def elsewhere(self) -> list[Presence]:
        """Those of other homes. This one's are known exactly, by their locks."""
        now = datetime.now(UTC)
        return [
            notice.presence
            for notice in self._files.parsed("runs/*.json", Notice)
            if notice.home != self._home and (now - notice.at).total_seconds() <= self.heartbeat
        ]

    def ask_to_stop(self, run: str) -> None:
        self._files.write(f"runs/{slug(run)}.cancel", b"")

    def is_asked_to_stop(self, run: str) -> bool:
        return bool(self._files.read(f"runs/{slug(run)}.cancel"))
