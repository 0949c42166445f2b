"""Where the files of one version of the in-tree runtime come from.

Each version is unpacked into the cache as a package named `runtime`. The working tree is copied
there too, so that an edit in the middle of a run cannot change what is being tested.
"""

import io
import shutil
import subprocess
import tarfile
from pathlib import Path

from packaging.version import Version

from harness.core.cache import cached
from harness.core.digest import file_digest, tree_digest
from harness.core.errors import UsageError, suggest

WORKING_TREE = Path(__file__).parents[2] / "runtime"
RELEASES = Path(__file__).parent / "releases"
PACKAGE = "runtime"


def releases() -> dict[str, Path]:
    """Each version's archive, oldest first."""
    found = {path.name.removesuffix(".tar.gz"): path for path in RELEASES.glob("*.tar.gz")}
    return {version: found[version] for version in sorted(found, key=Version)}


def working_tree() -> Path:
    def copy(folder: Path) -> None:
        shutil.copytree(
            WORKING_TREE, folder / PACKAGE, ignore=shutil.ignore_patterns("__pycache__")
        )

    return cached("intree", "working", tree_digest(WORKING_TREE), copy) / PACKAGE


def released_tree(version: str) -> Path:
    archive = releases()[version]

    def unpack(folder: Path) -> None:
        _unpack(archive.read_bytes(), folder)

    return cached("intree", version, file_digest(archive), unpack) / PACKAGE


def commit_tree(ref: str) -> tuple[str, Path]:
    """A commit's short hash and tree, from the checkout that we are in or were installed from."""
    for start in (Path.cwd(), WORKING_TREE):
        top = _git(start, "rev-parse", "--show-toplevel").decode().strip()
        find = ("rev-parse", "--verify", "--end-of-options")
        commit = top and _git(top, *find, f"{ref}^{{commit}}").decode().strip()
        tree = commit and _git(top, *find, f"{commit}:harness/runtime").decode().strip()
        if tree:
            break
    else:
        raise UsageError(
            f'intree@{ref}: "{ref}" is neither a released version nor a commit that holds '
            f"harness/runtime. {suggest(ref, releases())} For a commit, run in its checkout."
        )

    def unpack(folder: Path) -> None:
        _unpack(_git(top, "archive", tree), folder)

    return commit[:12], cached("intree", "commit", tree, unpack) / PACKAGE


def commits(after: str, up_to: str) -> dict[str, str]:
    """The short hash and subject of each commit that changes the runtime, oldest first.

    A merged branch counts as its merge.
    """
    log = ("log", "--reverse", "--first-parent", "--format=%H %s", "--end-of-options")
    listed = _git(Path.cwd(), *log, f"{after}..{up_to}", "--", ":/harness/runtime")
    lines = (line.partition(" ") for line in listed.decode(errors="replace").splitlines())
    return {commit[:12]: subject for commit, _, subject in lines}


def _git(folder: Path | str, *arguments: str) -> bytes:
    """What git prints, which is nothing where it fails or is not installed."""
    if not shutil.which("git"):
        return b""
    done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True)
    return b"" if done.returncode else done.stdout


def _unpack(archive: bytes, folder: Path) -> None:
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(folder / PACKAGE, filter="data")
