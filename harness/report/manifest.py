"""A sign-off's manifest: the hashes of what was judged, and of every file of its report."""

import json
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from harness.core.data import Frozen
from harness.core.digest import file_digest, tree_files
from harness.core.errors import UsageError
from harness.core.files import replace_file
from harness.core.signoff import Decision

NAME = "manifest.json"


class Attestation(Frozen):
    """What was decided, about what. `summary.json` has a copy, so the hashes below cover it."""

    decision: Decision
    build: str
    build_sha256: str
    artifacts: dict[str, str]  # SHA-256 to the model's name


class Manifest(Attestation):
    version: Literal[1] = Field(1, alias="schema")
    files: dict[str, str]  # a path inside the folder to its SHA-256


def write_manifest(folder: Path, attestation: Attestation) -> None:
    manifest = Manifest(**dict(attestation), files=_digests(folder))
    replace_file(folder / NAME, manifest.model_dump_json(indent=2, by_alias=True) + "\n")


def manifest_in(place: Path) -> Path:
    path = place / NAME if place.is_dir() else place
    if not path.is_file():
        raise UsageError(f"there is no {path}. Name a sign-off's folder, or its {NAME}.")
    return path


def verify(path: Path, build_sha256: str | None = None) -> list[str]:
    """What no longer agrees with the manifest. With a build's hash, also whether it is that one."""
    try:
        manifest = Manifest.model_validate_json(path.read_bytes())
    except ValidationError:
        return [f"{path.name} is not a sign-off's manifest, or is damaged"]
    present = _digests(path.parent)
    problems = [
        f"{name} {'has changed' if name in present else 'is missing'}"
        for name, digest in manifest.files.items()
        if present.get(name) != digest
    ]
    problems += [f"{name} was added" for name in present if name not in manifest.files]
    if not problems and not _agrees_with_summary(manifest, path.parent / "summary.json"):
        problems.append(f"{path.name} does not say what summary.json says")
    if build_sha256 and build_sha256 != manifest.build_sha256:
        problems.append(f"this is not the {manifest.build} that was judged: its hash differs")
    return problems


def _agrees_with_summary(manifest: Manifest, summary: Path) -> bool:
    claims = manifest.model_dump(mode="json", include=set(Attestation.model_fields))
    try:
        return bool(claims.items() <= json.loads(summary.read_bytes()).items())
    except (OSError, ValueError, AttributeError):
        return False


def _digests(folder: Path) -> dict[str, str]:
    files = (path for path in tree_files(folder) if path != folder / NAME)
    return {path.relative_to(folder).as_posix(): file_digest(path) for path in files}
