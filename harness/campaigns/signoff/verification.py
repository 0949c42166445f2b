"""Whether a finished sign-off is intact, and is about a given build."""

import json
from pathlib import Path
from typing import NamedTuple

from harness.adapters.registry import resolve
from harness.config.catalog import load_catalog
from harness.core.digest import file_digest
from harness.core.fingerprint import brief, is_system_file
from harness.core.run import Excerpt
from harness.core.signoff import Decision
from harness.report.manifest import manifest_in, verify


class Verification(NamedTuple):
    problems: list[str]
    decision: Decision | None  # None unless it is intact
    manifest_sha256: str


def verification(place: Path, spec: str | None, catalog: Path | None) -> Verification:
    path = manifest_in(place)
    build = resolve(load_catalog(catalog).builds.get(spec, spec)).build if spec else None
    problems = verify(path, build.sha256 if build else None)
    if build and not problems:
        problems = _changed_beside(path.with_name("evidence.jsonl"), build.sha256, build.spec)
    decision = None if problems else Decision(json.loads(path.read_bytes())["decision"])
    return Verification(problems, decision, file_digest(path))


def _changed_beside(evidence: Path, build: str, spec: str) -> list[str]:
    """A build that ran where it lies may have loaded files beside it that its hash lacks."""
    home = Path(spec.partition(":")[2]).expanduser().absolute().parent
    loaded = {
        home / path.removeprefix(f"{it.home}/"): digest
        for line in evidence.read_bytes().splitlines()
        for result in Excerpt.model_validate_json(line).results
        if result.build and result.build.sha256 == build and (it := result.fingerprint) and it.home
        for path, digest in it.files.items()
        if path.startswith(f"{it.home}/") and not is_system_file(path)
    }
    return [
        f"this is not the build that was judged: {path} differs"
        for path, digest in loaded.items()
        if not path.is_file() or brief(file_digest(path)) != digest
    ]
