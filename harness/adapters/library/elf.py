"""What a shared library's own headers say of it."""

import re
import struct
from collections.abc import Collection
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.dynamic import DynamicSegment
from elftools.elf.elffile import ELFFile
from elftools.elf.hash import ELFHashTable, GNUHashTable

from harness.core.data import Frozen
from harness.core.toolchain import Libc

_ABIS = {
    "EM_X86_64": "x86_64",
    "EM_AARCH64": "arm64-v8a",
    "EM_ARM": "armeabi-v7a",
    "EM_386": "x86",
    "EM_RISCV": "riscv64",
    "EM_LOONGARCH": "loongarch64",
}
# pyelftools lets through whatever a damaged table leads to.
_DAMAGE = (ELFError, struct.error, ArithmeticError, LookupError, TypeError, AssertionError, OSError)
_OF_GLIBC = re.compile(r"lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s)\.so\.\d|ld-linux.*")
_OF_ANDROID = re.compile(r"lib(c|m|dl|log|android|c\+\+_shared)\.so")


class SharedLibrary(Frozen):
    path: Path
    abi: str
    libc: Libc | None  # None if it needs no C library
    soname: str | None
    needed: tuple[str, ...]
    alignment: int  # the largest size of page with which it can be mapped
    exports: frozenset[str]  # among those that were asked for
    version: str | None  # of its symbols, which ONNX Runtime names after its release


def read_library(path: Path, symbols: Collection[str]) -> SharedLibrary:
    """Reads only what a loader does, as an app's libraries may be stripped of all else.

    Raises `ValueError`, with the reason, for any other file.
    """
    with path.open("rb") as file:
        try:
            return _read(ELFFile(file), path, symbols)
        except _DAMAGE as error:
            raise ValueError(f"it is not a library for Linux or Android ({error})") from None


def _read(elf: ELFFile, path: Path, symbols: Collection[str]) -> SharedLibrary:
    loaded = list(elf.iter_segments("PT_LOAD"))
    if any(each["p_offset"] + each["p_filesz"] > elf.stream_len for each in loaded):
        raise ValueError("it is cut short")
    dynamic = next(iter(elf.iter_segments("PT_DYNAMIC")), None)
    if elf["e_type"] != "ET_DYN" or not isinstance(dynamic, DynamicSegment):
        raise ValueError("it is not a shared library")
    tags = list(dynamic.iter_tags())
    needed = tuple(getattr(tag, "needed", "") for tag in tags if tag["d_tag"] == "DT_NEEDED")
    return SharedLibrary(
        path=path,
        abi=_ABIS.get(elf["e_machine"], str(elf["e_machine"])),
        libc=_libc(needed),
        soname=next(
            (getattr(it, "soname", None) for it in tags if it["d_tag"] == "DT_SONAME"), None
        ),
        needed=needed,
        alignment=min(each["p_align"] for each in loaded),
        exports=_exported(elf, dynamic, symbols),
        version=_version(elf, dynamic),
    )


def _libc(needed: Collection[str]) -> Libc | None:
    if any(map(_OF_GLIBC.fullmatch, needed)):
        return Libc.GLIBC
    return Libc.ANDROID if any(map(_OF_ANDROID.fullmatch, needed)) else None


def _exported(elf: ELFFile, dynamic: DynamicSegment, symbols: Collection[str]) -> frozenset[str]:
    table: GNUHashTable | ELFHashTable
    if offset := dynamic.get_table_offset("DT_GNU_HASH")[1]:
        table = GNUHashTable(elf, offset, dynamic)
    elif offset := dynamic.get_table_offset("DT_HASH")[1]:
        table = ELFHashTable(elf, offset, None, dynamic)
    else:
        return frozenset()
    found = filter(None, map(table.get_symbol, symbols))
    return frozenset(each.name for each in found if each["st_shndx"] != "SHN_UNDEF")


def _version(elf: ELFFile, dynamic: DynamicSegment) -> str | None:
    size = sum(tag["d_val"] for tag in dynamic.iter_tags("DT_STRSZ"))
    elf.stream.seek(dynamic.get_table_offset("DT_STRTAB")[1] or 0)
    found = re.search(rb"\0VERS_(\d+\.\d+\.\d+)\0", elf.stream.read(min(size, elf.stream_len)))
    return found[1].decode() if found else None
