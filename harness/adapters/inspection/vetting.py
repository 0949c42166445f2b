"""The check that every case gets before it runs: is this file fit for this build?"""

from pathlib import Path

from harness.adapters.inspection.formats import inspect_file
from harness.adapters.inspection.inspection import FileFormat, Inspection
from harness.core.build import Artifact, Build
from harness.core.cache import cached
from harness.core.digest import file_digest, tree_digest
from harness.core.versions import same_version

RUNTIMES = {FileFormat.PADDLELITE_NB: "paddlelite", FileFormat.INTREE_NB: "intree"}
"""The formats that a converter stamps, and the runtime that each is for."""


def inspected(path: Path) -> Inspection:
    """`inspect_file`, done once for each content."""

    def make(folder: Path) -> None:
        (folder / "inspection.json").write_text(inspect_file(path).model_dump_json(), "utf-8")

    key = (file_digest(path), tree_digest(Path(__file__).parent))
    folder = cached("inspections", "file", key, make)
    return Inspection.model_validate_json((folder / "inspection.json").read_bytes())


def vetted(artifact: Artifact, build: Build) -> Artifact:
    """The artifact with its stamp, its target, and warnings.

    Nothing is refused here: what the runtime makes of a bad file is the test.
    """
    found = inspected(artifact.path)
    damage = [found.damage] if found.damage else []
    return artifact.but(
        converter_version=found.converter_version if found.format in RUNTIMES else None,
        target=artifact.target or found.target,
        warnings=(*artifact.warnings, *damage, *version_warnings(found, build)),
    )


def version_warnings(found: Inspection, build: Build) -> list[str]:
    stamp = found.converter_version
    if RUNTIMES.get(found.format) != build.runtime or not stamp:
        return []
    if same_version(stamp, build.version):
        return []
    return [f"version mismatch: the file is from converter {stamp}, the runtime is {build.version}"]
