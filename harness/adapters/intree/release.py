"""Archive the working tree as a released version: `python -m harness.adapters.intree.release`."""

import gzip
import io
import json
import sys
import tarfile
from pathlib import Path

from harness.adapters.intree.trees import RELEASES, WORKING_TREE
from harness.core.digest import tree_files
from harness.core.errors import UsageError


def release(tree: Path = WORKING_TREE, releases: Path = RELEASES) -> Path:
    """Write the archive of the version in the tree's manifest. Equal trees give equal bytes."""
    manifest = tree / "manifest.json"
    archive = releases / f"{json.loads(manifest.read_bytes())['version']}.tar.gz"
    if archive.exists():
        raise UsageError(
            f"{archive} is released, and never changes. Raise the version in {manifest}."
        )
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for path in tree_files(tree):
            entry = tarfile.TarInfo(path.relative_to(tree).as_posix())
            entry.size = path.stat().st_size
            tar.addfile(entry, io.BytesIO(path.read_bytes()))
    releases.mkdir(exist_ok=True)
    archive.write_bytes(gzip.compress(packed.getvalue(), mtime=0))
    return archive


if __name__ == "__main__":
    try:
        print(f"wrote {release()}; commit it")
    except UsageError as error:
        sys.exit(str(error))
