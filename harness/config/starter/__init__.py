"""The files with which a team's own repository starts."""

import hashlib
import json
import os
import shlex
from enum import StrEnum
from importlib.metadata import distribution
from pathlib import Path

from harness.config.catalog import Catalog, load_catalog
from harness.config.schemas import KINDS, schema
from harness.config.starter.project import Project
from harness.config.suites import SHIPPED, WORKFLOW
from harness.core.digest import digest_of, file_digest
from harness.core.errors import UsageError
from harness.core.files import replace_file

RUNNER = ".harness/run"
CATALOG = "suites/catalog.yaml"
MATRIX = "suites/nightly.yaml"
POLICY = "suites/release.yaml"

_HERE = Path(__file__).parent
_SCHEMAS = ".harness/schemas"
_IGNORED = "reports/.gitignore"
_SEAL = "$comment"

# What the first release wrote, by SHA-256. Its schemas had no seal.
_RELEASED = {
    "b235aab3222ec47aa1248d8d3eb4a2ef1b2ba38e84ffd4127ff8aaff3faa0cd7",
    "1c1462050d8f2b3c8d9f992aa4634e09a477c03d789ebb31c4a4444168231fba",
    "f85f0b9d7a7e871e8ebc55b62a5d1adff9b4e561007b45018f2988a760bb80eb",
    "bc1891558e2a14743eee25ebb46b1de81967d38ea726d5e1f4592c053db813ba",
    "5c47b554cc9368896f54806661a88a29911021b7fff1849fcb3e4383b8d2b4be",
    "95b25ed4529b06309f5d0c8dc0e30c883b89f035a30f2c62a2a355128db3396c",
    "3366d59bc5b86aa2bb79d58cb6eeb2608aadc8aa178352b799505ed90dfba6a9",
    "6f2b104394ea6df549ddebf87e1972ef4a659ca06c6f89da6be9a073632c980d",
}


class Action(StrEnum):
    WROTE = "wrote"
    KEPT = "kept"
    DIFFERS = "differs"  # it was kept, though the command asked for something else


def write_starter(folder: Path, project: Project | None = None) -> dict[Path, Action]:
    """Write the files that are missing, and say what became of each.

    A file is replaced only if it is, byte for byte, what an earlier call wrote: a schema, to renew
    it, or an example that `project` takes the place of.
    """
    plain = _files()
    wanted = plain | (_project_files(project, folder) if project else {})
    # In a folder of the user's, it would hide their files from git.
    if not (folder / _IGNORED).exists() and any((folder / _IGNORED).parent.glob("*")):
        del wanted[_IGNORED]
    for name in wanted:
        _check_folders(folder / name)
    actions = {}
    for name, text in wanted.items():
        path, is_schema = folder / name, name.startswith(_SCHEMAS)
        if not os.path.lexists(path):
            action = Action.WROTE
        elif _holds(path, text) or (text == plain[name] and not is_schema):
            action = Action.KEPT
        elif _holds(path, plain[name]) or _is_untouched(path):
            action = Action.WROTE
        else:
            action = Action.DIFFERS
        if action == Action.WROTE:
            replace_file(path, text)
            if name == RUNNER:
                path.chmod(0o755)
        actions[path] = action
    return actions


def catalog_file(folder: Path) -> Path:
    """The catalog that a command in `folder` reads."""
    return folder / ("catalog.yaml" if (folder / "catalog.yaml").is_file() else CATALOG)


def catalog_of(folder: Path) -> Catalog:
    own = catalog_file(folder)
    return load_catalog(own if own.is_file() else SHIPPED / "catalog.yaml")


def requirement() -> str | None:
    """How pip can install this same harness elsewhere, if it came from a repository."""
    origin = json.loads(distribution("harness").read_text("direct_url.json") or "{}")
    if "vcs_info" not in origin:
        return None
    return "{vcs}+{url}@{commit_id}".format(**origin, **origin["vcs_info"])


def _check_folders(path: Path) -> None:
    for parent in path.parents:
        if os.path.lexists(parent) and not parent.is_dir():
            raise UsageError(
                f"cannot write {path}: {parent} is not a folder. Move it, or name another folder."
            )


def _is_plain_file(path: Path) -> bool:
    """The harness writes no links, so a link is the user's, whatever it points to."""
    return path.is_file() and not path.is_symlink()


def _holds(path: Path, text: str) -> bool:
    return _is_plain_file(path) and file_digest(path) == hashlib.sha256(text.encode()).hexdigest()


def _is_untouched(path: Path) -> bool:
    """Whether it is a schema under an unbroken seal, or a file of the first release."""
    if not _is_plain_file(path):
        return False
    if file_digest(path) in _RELEASED:
        return True
    try:
        content = json.loads(path.read_bytes())
        del content[_SEAL]
    except (ValueError, LookupError, TypeError):
        return False
    return _holds(path, _sealed(content))


def _sealed(content: dict[str, object]) -> str:
    seal = f"harness init renews this file, unless it has been changed. {digest_of(content)}"
    return json.dumps({_SEAL: seal, **content}, indent=2) + "\n"


def _typed(kind: str, name: str, text: str) -> tuple[str, str]:
    up = "../" * name.count("/")
    return name, f"# yaml-language-server: $schema={up}{_SCHEMAS}/{kind}.json\n{text}"


def _project_files(project: Project, folder: Path) -> dict[str, str]:
    return dict(
        [
            _typed("catalog", CATALOG, project.catalog((folder / CATALOG).parent)),
            _typed("matrix", MATRIX, project.matrix()),
            _typed("policy", POLICY, project.policy()),
        ]
    )


def _files() -> dict[str, str]:
    def text(path: Path) -> str:
        return path.read_text(encoding="utf-8")

    return dict(
        [
            _typed("devices", "devices.yaml", text(_HERE / "devices.yaml")),
            _typed("catalog", CATALOG, text(_HERE / "catalog.yaml")),
            _typed("stress", "suites/stress.yaml", text(SHIPPED / "stress.yaml")),
            _typed("matrix", MATRIX, text(SHIPPED / "nightly.yaml")),
            _typed("policy", POLICY, text(SHIPPED / "release.yaml")),
            (_IGNORED, "*\n!.gitignore\n"),
            (".github/workflows/nightly.yml", text(WORKFLOW).replace("./bootstrap", RUNNER)),
            (
                RUNNER,
                text(_HERE / "run.sh").replace("REQUIREMENT", shlex.quote(requirement() or "")),
            ),
            *((f"{_SCHEMAS}/{kind}.json", _sealed(schema(kind))) for kind in KINDS),
        ]
    )
