"""The files with which a team's own repository starts."""

import json
import shlex
from importlib.metadata import distribution
from pathlib import Path

from harness.config.schemas import KINDS, schema
from harness.config.suites import SHIPPED, WORKFLOW
from harness.core.files import replace_file

_HERE = Path(__file__).parent
_SCHEMAS = ".harness/schemas"
RUNNER = ".harness/run"


def write_starter(folder: Path) -> dict[Path, bool]:
    """Each file, and whether it was written. One of the user's own is never replaced."""
    written = {}
    for name, text in _files().items():
        path = folder / name
        written[path] = not path.exists() or name.startswith(_SCHEMAS)
        if written[path]:
            replace_file(path, text)
    if written[folder / RUNNER]:
        (folder / RUNNER).chmod(0o755)
    return written


def requirement() -> str | None:
    """How pip can install this same harness elsewhere, if it came from a repository."""
    origin = json.loads(distribution("harness").read_text("direct_url.json") or "{}")
    if "vcs_info" not in origin:
        return None
    return "{vcs}+{url}@{commit_id}".format(**origin, **origin["vcs_info"])


def _files() -> dict[str, str]:
    def text(path: Path) -> str:
        return path.read_text(encoding="utf-8")

    def typed(kind: str, name: str, source: Path) -> tuple[str, str]:
        up = "../" * name.count("/")
        return name, f"# yaml-language-server: $schema={up}{_SCHEMAS}/{kind}.json\n{text(source)}"

    return dict(
        [
            typed("devices", "devices.yaml", _HERE / "devices.yaml"),
            typed("catalog", "suites/catalog.yaml", _HERE / "catalog.yaml"),
            typed("stress", "suites/stress.yaml", SHIPPED / "stress.yaml"),
            typed("matrix", "suites/nightly.yaml", SHIPPED / "nightly.yaml"),
            typed("policy", "suites/release.yaml", SHIPPED / "release.yaml"),
            ("reports/.gitignore", "*\n!.gitignore\n"),
            (".github/workflows/nightly.yml", text(WORKFLOW).replace("./bootstrap", RUNNER)),
            (
                RUNNER,
                text(_HERE / "run.sh").replace("REQUIREMENT", shlex.quote(requirement() or "")),
            ),
            *(
                (f"{_SCHEMAS}/{kind}.json", json.dumps(schema(kind), indent=2) + "\n")
                for kind in KINDS
            ),
        ]
    )
