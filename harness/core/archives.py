"""What an APK or an AAR holds: its libraries and its assets, unpacked into the cache."""

import re
import shutil
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path

from harness.core.cache import cached
from harness.core.digest import file_digest, tree_files
from harness.core.errors import UsageError, suggest

UNPACKED_BYTES = 8 << 30

_LIBRARY = re.compile(
    r"(?:lib/|jni/|prefab/modules/[^/]+/libs/android\.)([\w-]+/[^/]+\.so(?:\.\d+)*)"
)
_ASSET = re.compile(r"assets/((?:[^/]+/)*[^/]+)")
_INSIDE = re.compile(r"(.+?\.(?:apk|aar))(?:!/?|/)(?:assets/)?(.+)", re.IGNORECASE)


def is_archive(path: Path) -> bool:
    return path.suffix.lower() in (".apk", ".aar") and not path.is_dir()


def libraries(archive: Path, *, required: bool = True) -> Path:
    """A folder with a folder for each ABI."""
    folder = _unpacked(archive, "libraries", _LIBRARY.fullmatch)
    if required and not any(folder.iterdir()):
        raise UsageError(
            f"{archive} has no library under lib/ABI/ or jni/ABI/. "
            "Of an app that is split by ABI, give the split that has them."
        )
    return folder


def assets(archive: Path) -> dict[str, Path]:
    """Each file by its path under `assets/`. They lie together, as a model's files must."""
    folder = _unpacked(archive, "assets", _ASSET.fullmatch)
    return {file.relative_to(folder).as_posix(): file for file in tree_files(folder)}


def unpacked(path: Path) -> Path:
    """The file that a path such as `app.apk/assets/face.tflite` means. Any other stays as it is."""
    inside = _INSIDE.fullmatch(str(path))
    if not (inside and Path(inside[1]).is_file()):
        return path
    held = assets(Path(inside[1]))
    if inside[2] not in held:
        offer = suggest(inside[2], held) if held else "It has none."
        raise UsageError(f'{inside[1]} has no asset "{inside[2]}". {offer}')
    return held[inside[2]]


def _unpacked(archive: Path, what: str, select: Callable[[str], re.Match[str] | None]) -> Path:
    def unpack(folder: Path) -> None:
        with zipfile.ZipFile(archive) as packed:
            members = {
                folder / found[1]: member
                for member in packed.infolist()
                if (found := select(member.filename)) and ".." not in found[1].split("/")
            }
            if sum(member.file_size for member in members.values()) > UNPACKED_BYTES:
                raise UsageError(f"{archive} has over {UNPACKED_BYTES >> 30} GiB of {what}.")
            for path, member in members.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                with packed.open(member) as source, path.open("wb") as target:
                    shutil.copyfileobj(source, target)

    try:
        return cached(what, archive.name, (what, file_digest(archive)), unpack)
    # The last is for a member that is encrypted, or packed in an unknown way.
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise UsageError(f"{archive} is damaged ({error}). Build or download it again.") from None
