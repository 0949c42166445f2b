"""`shared.yaml`, which switches on the lab of many hosts."""

import os
from typing import Annotated

from pydantic import Field

from harness.config.devices import lab_folder
from harness.config.reader import read
from harness.core.cache import home_dir
from harness.core.data import FilePath, Frozen, Seconds
from harness.core.device import Variable
from harness.core.files import typed_path
from harness.core.locks import read_held


class Tls(Frozen):
    """With no key, the system's authorities are trusted."""

    ca: FilePath | None = None
    certificate: FilePath | None = None
    key: FilePath | None = None
    server_name: str | None = None


class Shared(Frozen):
    temporal: str  # host:port
    namespace: str = "default"
    tls: Tls | None = None
    api_key_env: Variable | None = None
    database: Annotated[str, Field(pattern="^postgresql")] | None = None  # hosts need none
    files: str  # an fsspec URL
    heartbeat: Annotated[Seconds, Field(ge=1)] = 30  # a host that is silent for this long is dead
    patience: Seconds = 300  # for a host, Temporal or the database to come back


def load_shared() -> Shared | None:
    """From the emulated lab if that is shared, HARNESS_SHARED, or the home's shared.yaml."""
    emulated, usual = lab_folder() / "shared.yaml", home_dir() / "shared.yaml"
    if emulated.exists() and read_held(lab_folder() / "devices.yaml"):
        return read(emulated, Shared)
    if named := os.environ.get("HARNESS_SHARED"):
        return read(typed_path(named), Shared)
    return read(usual, Shared) if usual.exists() else None
