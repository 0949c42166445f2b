"""The lab replaces files with common names, so it works only in a folder that it has made."""

from pathlib import Path

from harness.core.errors import UsageError
from harness.core.files import replace_file, writing
from harness.devices.ownership import MARKER
from harness.lab.phone import PIXEL, serial_number

_CLAIM = b"The emulated lab of `harness` keeps its state in this folder, and replaces it.\n"
_LOCKS = ("control.lock", "users.lock")


def is_claimed(folder: Path) -> bool:
    phone = folder / PIXEL.name
    # Release 0.1 wrote no marker, but its phone's serial number is a digest of this very path.
    proofs = {folder / MARKER: _CLAIM, phone / "system/properties": serial_number(phone).encode()}
    return any(file.is_file() and proof in file.read_bytes() for file, proof in proofs.items())


def claim(folder: Path) -> None:
    """Make the folder, or take an empty one."""
    with writing(folder):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        foreign = sorted(each.name for each in folder.iterdir() if not _is_trace(each))
    if foreign and not is_claimed(folder):
        raise UsageError(
            f"the emulated lab needs a folder of its own, and {folder} holds {foreign[0]}, which "
            "it did not make. Set HARNESS_LAB to a new or empty folder."
        )
    if MARKER not in foreign:
        replace_file(folder / MARKER, _CLAIM)


def _is_trace(path: Path) -> bool:
    """Whether it is an empty lock, or the marker that another lab command is just writing."""
    return path.name.startswith(f".{MARKER}") or (path.name in _LOCKS and not path.lstat().st_size)
