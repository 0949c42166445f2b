"""A sign-off's manifest: the hashes of what was judged, and of every file of its report."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from harness.core.data import Frozen
from harness.core.digest import digest_of, file_digest
from harness.core.errors import UsageError
from harness.core.files import replace_file
from harness.core.signoff import Decision, Signoff

NAME = "manifest.json"


class Attestation(Frozen):
    """What was decided, about what. `summary.json` has a copy, so the hashes below cover it."""

    decision: Decision
    build: str
    build_sha256: str
    artifacts: dict[str, str]  # SHA-256 to the model's name


class SignoffManifest(Attestation):
    version: Literal[1] = Field(1, alias="schema")
    files: dict[str, str]  # a path inside the folder to its SHA-256
    # Copies often drop these, so one may be missing. Release 0.1.0 listed none.
    empty_folders: tuple[str, ...] | None = None


def attestation(signoff: Signoff) -> Attestation:
    release = signoff.last_release.sha256 if signoff.last_release else None
    return Attestation(
        decision=signoff.decision,
        build=signoff.build.spec,
        build_sha256=signoff.build.sha256,
        artifacts={
            result.artifact.sha256: result.case.model.name
            for excerpt in signoff.evidence
            for result in excerpt.results
            if result.artifact and result.build and result.build.sha256 != release
        },
    )


def write_manifest(folder: Path, attested: Attestation) -> None:
    files, empty = _contents(folder)
    manifest = SignoffManifest(**dict(attested), files=files, empty_folders=empty)
    replace_file(folder / NAME, manifest.model_dump_json(indent=2, by_alias=True) + "\n")


def manifest_in(place: Path) -> Path:
    path = place / NAME if place.is_dir() else place
    if not path.is_file():
        raise UsageError(f"there is no {path}. Name a sign-off's folder, or its {NAME}.")
    return path


def verify(path: Path, build_sha256: str | None = None) -> list[str]:
    """What no longer agrees with the manifest. With a build's hash, also whether it is that one."""
    try:
        manifest = SignoffManifest.model_validate_json(path.read_bytes())
    except ValidationError:
        return [f"{path.name} is not a sign-off's manifest, or is damaged"]
    present, empty = _contents(path.parent)
    problems = [
        f"{name} {'has changed' if name in present else 'is missing'}"
        for name, digest in manifest.files.items()
        if present.get(name) != digest
    ]
    problems += [f"{name} was added" for name in present if name not in manifest.files]
    if manifest.empty_folders is not None:
        known = [f"{name}/" for name in (*manifest.files, *manifest.empty_folders)]
        new = [name for name in empty if not any(it.startswith(f"{name}/") for it in known)]
        problems += [f"{name}/ was added" for name in new]
    if not problems and not _agrees_with_summary(manifest, path.parent / "summary.json"):
        problems.append(f"{path.name} does not say what summary.json says")
    if build_sha256 and build_sha256 != manifest.build_sha256:
        problems.append(f"this is not the {manifest.build} that was judged: its hash differs")
    return problems


def _agrees_with_summary(manifest: SignoffManifest, summary: Path) -> bool:
    claims = manifest.model_dump(mode="json", include=set(Attestation.model_fields))
    try:
        return bool(claims.items() <= json.loads(summary.read_bytes()).items())
    except (OSError, ValueError, AttributeError):
        return False


def _contents(folder: Path) -> tuple[dict[str, str], list[str]]:
    """The digest of everything in a folder, whatever its name or kind, and its empty folders."""
    files, empty = {}, []
    for path in _leaves(folder):
        name = os.fsencode(path.relative_to(folder)).decode(errors="backslashreplace")
        if path.is_symlink():  # never followed: what it leads to is no part of the folder
            files[name] = digest_of(("link", os.fsencode(path.readlink()).hex()))
        elif path.is_dir():
            empty.append(name)
        elif name != NAME:
            files[name] = file_digest(path) if path.is_file() else digest_of("no plain file")
    return files, empty


def _leaves(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.is_dir() and not path.is_symlink() and any(path.iterdir()):
            yield from _leaves(path)
        else:
            yield path
