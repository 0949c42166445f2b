"""Files that a command writes beside the one that the user named. It replaces only its own."""

from pathlib import Path

from harness.core.cache import home_dir
from harness.core.digest import digest_of, file_digest
from harness.core.files import replace_file


def is_replaceable(path: Path) -> bool:
    """Whether nothing is there, or a file that the harness wrote and nobody has changed since."""
    if not (path.exists() or path.is_symlink()):
        return True
    receipt = _receipt(path)
    is_plain = path.is_file() and not path.is_symlink()
    return is_plain and receipt.is_file() and receipt.read_text() == file_digest(path)


def remember(path: Path) -> None:
    """The harness has just written it."""
    replace_file(_receipt(path), file_digest(path))


def _receipt(path: Path) -> Path:
    return home_dir() / "made" / digest_of(str(path.resolve()))
