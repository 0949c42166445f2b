"""Opens the database, migrates it to the current schema, and words its failures."""

import math
import shutil
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import sqlalchemy as sa
from filelock import FileLock

from harness.core.errors import LabError, UsageError
from harness.store.schema import REVISION

T = TypeVar("T")

_FIRST_PATIENCE = 5.0
_BUSY_SECONDS = 60
_LEAST_FREE_BYTES = 1 << 20
_ADVISORY_LOCK = 0x6861726E  # any number, as long as every harness uses the same
_alembic_lock = threading.Lock()  # Alembic keeps its context in a global


class Database:
    """SQLite or PostgreSQL, ready to use from any thread and from several processes."""

    def __init__(self, url: str | sa.URL, *, patience: float = 0) -> None:
        """`patience` is how long a server that has answered once is waited for."""
        url = sa.make_url(url)
        self._is_sqlite = url.get_backend_name() == "sqlite"
        if self._is_sqlite:
            self.name = str(url.database)
            self._engine = sa.create_engine(url, connect_args={"timeout": _BUSY_SECONDS})
            sa.event.listen(self._engine, "connect", _configure_sqlite)
        else:
            self.name = url.render_as_string(hide_password=True)
            try:
                driven = url.set(drivername="postgresql+psycopg")
                self._engine = sa.create_engine(driven, pool_pre_ping=True, pool_timeout=3600)
            except ImportError:
                raise UsageError("PostgreSQL needs an extra: pip install '.[shared]'") from None
        self._patience = min(patience, _FIRST_PATIENCE)
        revision = self.persist(_revision)
        self._patience = patience
        if revision == REVISION:
            return
        with _alembic_lock, self._exclusively() as connection:
            self._migrate(connection)

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        """Commits on leaving. A failure is a LabError, and leaves what was committed whole."""
        try:
            with self._engine.begin() as connection:
                yield connection
        except (sa.exc.DBAPIError, OSError) as error:
            raise self._lab_error(getattr(error, "orig", error)) from error

    def persist(self, work: Callable[[sa.Connection], T]) -> T:
        """Do `work` in a transaction, and again if the server goes away meanwhile."""
        deadline = time.monotonic() + self._patience
        while True:
            try:
                with self.transaction() as connection:
                    return work(connection)
            except LabError as error:
                away = isinstance(error.__cause__, sa.exc.OperationalError)
                if not away or error.kind == "disk-full" or time.monotonic() >= deadline:
                    raise
            time.sleep(0.5)

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _exclusively(self) -> Iterator[sa.Connection]:
        with self.transaction() as connection:
            if self._is_sqlite:
                # Switching the journal mode fails rather than waits, so it needs a lock of ours.
                with FileLock(f"{self.name}.lock"):
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
            yield connection

    def _migrate(self, connection: sa.Connection) -> None:
        # Alembic is slow to import, and a database is seldom behind.
        from alembic import command
        from alembic.config import Config

        if (found := _revision(connection) or "") > REVISION:
            raise UsageError(
                f"{self.name} was written by a newer harness (schema {found}; this one knows "
                f"{REVISION}). Upgrade harness, or set HARNESS_HOME to another folder."
            )
        config = Config(attributes={"connection": connection})
        scripts = str(Path(__file__).with_name("migrations"))
        config.set_main_option("script_location", scripts.replace("%", "%%"))
        command.upgrade(config, REVISION)

    def _lab_error(self, cause: BaseException) -> LabError:
        said = any(sign in str(cause) for sign in ("disk is full", "No space left"))
        # SQLite calls it an I/O error when it is the write-ahead log's index that cannot grow.
        if said or (self._is_sqlite and _free_bytes(Path(self.name).parent) < _LEAST_FREE_BYTES):
            return LabError(
                f"cannot write to {self.name}: the disk is full. Earlier results are whole; "
                "free some space and run again.",
                kind="disk-full",
            )
        return LabError(
            f"cannot use the results database {self.name}: {cause}. Check its disk and "
            "permissions, or set HARNESS_HOME to another folder."
        )


def _free_bytes(folder: Path) -> float:
    return shutil.disk_usage(folder).free if folder.is_dir() else math.inf


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
    return revision


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA foreign_keys = ON")
