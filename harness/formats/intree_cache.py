"""The in-tree runtime's compiled cache (docs/internals/cache-format.md)."""

import re
import struct
import zlib
from pathlib import Path
from typing import NamedTuple

from harness.core.data import Frozen
from harness.core.errors import UsageError
from harness.formats.base import FileFormat, Role
from harness.formats.inspection import Inspection, State

MAGIC = b"\x89HCC\r\n\x1a\n"
FORMAT = 1
HEADER = struct.Struct("<8sIIQIII24xI")
RECORD = struct.Struct("<QI52s")
ALIGNMENT = 64
_FRONT = 64 << 10  # far more than a header and an identity


class CacheIdentity(Frozen):
    """What a cache was made for. Without an accelerator, its device and driver are "none"."""

    runtime: str = ""
    soc: str = ""
    abi: str = ""
    isa: str = ""
    model: str = ""
    shapes: str = ""
    device: str = ""
    driver: str = ""


class _CacheHeader(NamedTuple):
    magic: bytes
    format: int
    identity_size: int
    length: int
    entry_count: int
    identity_checksum: int
    directory_checksum: int
    checksum: int


def cache_identity(path: Path) -> CacheIdentity:
    """Reads only the start of the file, so it does not say that the rest is whole."""
    try:
        with path.open("rb") as file:
            front = file.read(_FRONT)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}. Name a cache file.") from None
    if not front.startswith(MAGIC):
        raise UsageError(f"{path} is not a cache. Make one with `harness cache build`.")
    found, identity = _read_front(front)
    if not identity:
        raise UsageError(f"{path}: {found.problem}. Build the cache again.")
    return identity


class InTreeCache(FileFormat):
    name = "intree-cache"
    suffixes = (".hcc",)
    mark = MAGIC
    role = Role.CACHE

    def recognises(self, start: bytes, path: Path) -> bool:
        return bool(start) and MAGIC.startswith(start[: len(MAGIC)])

    def inspect(self, data: bytes, path: Path) -> Inspection:
        found, identity = _read_front(data)
        if not identity:
            return found
        header = _CacheHeader._make(HEADER.unpack_from(data))
        start = HEADER.size + header.identity_size
        end = start + header.entry_count * RECORD.size
        if end > header.length:
            return found.corrupt("the directory does not fit")
        if end > len(data):
            return found.truncated(header.length - len(data), "its directory")
        if zlib.crc32(data[start:end]) != header.directory_checksum:
            return found.corrupt("the directory fails its checksum")
        return _check_entries(found, memoryview(data), data[start:end], end, header.length)


def _read_front(data: bytes) -> tuple[Inspection, CacheIdentity | None]:
    found = Inspection(format=InTreeCache.name, size=len(data))
    if len(data) < HEADER.size:
        return found.truncated(HEADER.size - len(data), "its header"), None
    header = _CacheHeader._make(HEADER.unpack_from(data))
    if zlib.crc32(data[: HEADER.size - 4]) != header.checksum:
        return found.corrupt("the header fails its checksum"), None
    found = found.but(format_version=header.format)
    if header.format != FORMAT:
        problem = f"only format {FORMAT} is known, not {header.format}"
        return found.but(state=State.TOO_NEW, problem=problem), None
    end = HEADER.size + header.identity_size
    if end > header.length or end % ALIGNMENT:
        return found.corrupt("the identity does not fit"), None
    if end > len(data):
        return found.truncated(header.length - len(data), "its identity"), None
    text = data[HEADER.size : end]
    if zlib.crc32(text) != header.identity_checksum:
        return found.corrupt("the identity fails its checksum"), None
    lines = (line.partition("=") for line in text.decode(errors="replace").split("\n")[:-1])
    values = {key: re.sub("[\0-\x1f]", " ", value) for key, _, value in lines}
    identity = CacheIdentity(**{key: values.get(key, "") for key in CacheIdentity.model_fields})
    return found.but(details=identity.model_dump()), identity


def _check_entries(
    found: Inspection, data: memoryview, directory: bytes, at: int, length: int
) -> Inspection:
    records = [
        (name.partition(b"\0")[0].decode("latin-1"), size, checksum)
        for size, checksum, name in RECORD.iter_unpack(directory)
    ]
    if not all(re.fullmatch("[!-~]{1,51}", name) for name, _, _ in records):
        return found.corrupt("an entry has no proper name")
    sizes: dict[str, list[int]] = {}
    for name, size, _ in records:
        sizes.setdefault(name.partition("/")[0], []).append(size)
    lines = [f"{kind}: {len(each)}, of {sum(each):,} bytes" for kind, each in sizes.items()]
    found = found.but(details={**found.details, "entries": "\n".join(lines) or "none"})

    for name, size, checksum in records:
        start, at = at, at + size + -size % ALIGNMENT
        if at > length:
            return found.corrupt(f"entry '{name}' runs past the end")
        if at > len(data):
            return found.truncated(length - len(data), f"entry '{name}'")
        if zlib.crc32(data[start:at]) != checksum:
            return found.corrupt(f"entry '{name}' fails its checksum")
    if not at == length == len(data):
        return found.corrupt("the entries do not end where the file does")
    return found
