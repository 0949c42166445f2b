"""The lab's many-hosts half: real Temporal, real PostgreSQL, and two `harness host`."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

from harness.config.devices import devices_text
from harness.core.cache import home_dir
from harness.core.device import Device
from harness.core.environments import conda_prefix
from harness.lab.packages import Programs
from harness.lab.sandbox import USER_ID, Service

HOSTS = ("host-a", "host-b")
SERVICES = ("temporal", "postgres", *HOSTS)

_PACKAGES = ("temporalio-cli", "postgresql")


def fetch_servers() -> Path:
    """The folder of their programs."""
    return conda_prefix(_PACKAGES) / "bin"


def assemble(
    programs: Programs, folder: Path, sockets: Path, port: int, devices: Sequence[Device]
) -> list[Service]:
    """Also writes `shared.yaml`, which switches the mode on for as long as the lab is up."""
    servers = fetch_servers()
    for name in SERVICES:
        (folder / name).mkdir(exist_ok=True)
    for stale in (*folder.glob("files/hosts/*"), *folder.glob("postgres/data/postmaster.pid")):
        stale.unlink()
    # What an earlier lab left unfinished is of no use to this one.
    for stale in folder.glob("temporal/db*"):
        stale.unlink()
    settings = {
        "temporal": f"127.0.0.1:{port}",
        "database": f"postgresql://harness@/postgres?host={sockets}",
        "files": str(folder / "files"),
        "heartbeat": "6s",
    }
    (folder / "shared.yaml").write_text(json.dumps(settings, indent=2, ensure_ascii=False))
    temporal = (
        *(str(servers / "temporal"), "server", "start-dev", "--headless", "--log-level", "error"),
        *("--ip", "127.0.0.1", "--port", str(port), "--db-filename", f"{folder}/temporal/db"),
    )
    services = [
        Service("temporal", temporal),
        Service("postgres", _postgres(programs, servers, folder / "postgres", sockets)),
    ]
    variables = (
        f"HARNESS_HOME={home_dir()}",  # so they share their leases with any other run here
        f"HARNESS_SHARED={folder}/shared.yaml",
        f"PYTHONPATH={Path(__file__).parents[2]}",
    )
    for number, name in enumerate(HOSTS):
        own = folder / name / "devices.yaml"
        own.write_text(devices_text(devices[number :: len(HOSTS)]))
        host = (sys.executable, "-m", "harness", "host", "--name", name, "--devices", str(own))
        services.append(Service(name, ("env", *variables, *host)))
    return services


def is_ready(folder: Path) -> bool:
    """A host announces itself only once Temporal has answered it."""
    state = folder / "postgres/data/postmaster.pid"
    announced = len(list(folder.glob("files/hosts/*.json"))) == len(HOSTS)
    return announced and state.exists() and "ready" in state.read_text()


def _postgres(programs: Programs, servers: Path, folder: Path, sockets: Path) -> tuple[str, ...]:
    """As a user other than root, which it insists on, and only on the lab's private socket."""
    (folder / "passwd").write_text(f"harness:*:{USER_ID}:{USER_ID}::/:/bin/sh\n")
    script = """cd "$1" || exit
        if [ ! -d data ]; then
          rm -rf new && "$0/initdb" --no-sync --no-locale -E UTF8 -A trust new && mv new data
        fi
        exec "$0/postgres" -D data -k "$2" -c listen_addresses= -c shared_buffers=16MB"""
    return (
        *(programs.bwrap, "--dev-bind", "/", "/", "--tmpfs", "/dev/shm", "--die-with-parent"),
        *("--unshare-user", "--uid", str(USER_ID), "--gid", str(USER_ID), "--cap-drop", "ALL"),
        *("--unshare-pid", "--unshare-ipc", "--ro-bind", str(folder / "passwd"), "/etc/passwd"),
        *("sh", "-c", script, str(servers), str(folder), str(sockets)),
    )
