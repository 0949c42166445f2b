"""From a `.so`, an AAR, an APK or a folder to one runtime, and its files for each platform."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from harness.adapters.library.back_ends import BACK_ENDS, BackEnd
from harness.adapters.library.elf import SharedLibrary, read_library
from harness.core import archives
from harness.core.digest import file_digest
from harness.core.errors import UsageError
from harness.core.toolchain import Libc

_SYMBOLS = {symbol for each in BACK_ENDS for symbol in each.symbols}
_NAME = re.compile(r".+\.so(\.\d+)*")
# These always come from the device, as they belong with its loader.
_C_LIBRARY = re.compile(r"lib(c|m|dl|rt|pthread|util|mvec)\.so(\.\d+)?|ld-linux.*")
# What an app may count on: the NDK's libraries and the vendors' drivers, or any distribution's.
_ON_DEVICES = re.compile(
    r"lib(log|z|android|jnigraphics|EGL|GLESv\w+|vulkan|Open\w+|aaudio|amidi|camera2ndk|mediandk"
    r"|nativewindow|nativehelper|neuralnetworks|binder_ndk|sync|icu|stdc\+\+|[acs]dsprpc)\.so"
    r"|lib(stdc\+\+|gcc_s|gomp|atomic|z|OpenCL|vulkan|EGL|GLESv2)\.so\.\d"
)


@dataclass(frozen=True)
class Variant:
    """The runtime for one ABI and one C library."""

    library: SharedLibrary
    files: dict[str, SharedLibrary]
    """All that goes to the device, by the name that it has there."""
    loaded: tuple[SharedLibrary, ...]
    """The library, and those of the files that it needs."""
    missing: tuple[str, ...]
    """What it needs and lacks, of what a device cannot be expected to have."""

    @property
    def platform(self) -> str:
        system = {Libc.ANDROID: "android-", Libc.GLIBC: "linux-"}
        return system.get(self.libc or Libc.STATIC, "") + self.library.abi

    @property
    def libc(self) -> Libc | None:
        return next((each.libc for each in self.loaded if each.libc), None)


def find_runtime(path: Path, choice: str | None) -> tuple[BackEnd, list[Variant]]:
    """`choice` is the name of a back end or of a file, for where there are several."""
    alone = path.is_file() and not archives.is_archive(path)
    everything = _with_siblings(path) if alone else _libraries_in(path)
    offers = [
        (back_end, library)
        for library in (everything[:1] if alone else everything)
        if (back_end := _back_end_of(library, choice))
    ]
    if not offers:
        raise UsageError(_why_none(path, everything[:1] if alone else everything))
    chosen = [(it, lib) for it, lib in offers if choice in (None, it.name, lib.path.name)]
    by_platform = defaultdict(list)
    for _, library in chosen:
        by_platform[library.abi, library.libc].append(library)
    rivals = (len({file_digest(it.path) for it in each}) > 1 for each in by_platform.values())
    if len({back_end for back_end, _ in chosen}) != 1 or any(rivals):
        raise UsageError(_how_to_choose(path, offers, choice if not chosen else None))
    back_end = chosen[0][0]
    for _, library in chosen:
        if not _is_recent(library, back_end) and back_end.since:
            raise UsageError(
                f"{path}: {library.path.name} has no {back_end.since[1]}. The harness drives "
                f"{back_end.name} from release {back_end.since[0]}; for an older one, build a "
                "worker with `harness kit`."
            )
    return back_end, [_variant(each[0], everything, path) for each in by_platform.values()]


def _libraries_in(path: Path) -> list[SharedLibrary]:
    files = sorted(archives.libraries(path).rglob("*") if path.is_file() else path.rglob("*"))
    for archive in list(filter(archives.is_archive, files)):
        files += sorted(archives.libraries(archive, required=False).rglob("*"))
    # ARMv5's headers look like ARMv7's.
    return _readable([each for each in files if each.parent.name != "armeabi"])


def _with_siblings(path: Path) -> list[SharedLibrary]:
    """Its folder may be the system's, so only what it needs, and plug-ins that share its name."""
    try:
        found = [read_library(path.absolute(), _SYMBOLS)]
    except (ValueError, OSError) as error:
        raise UsageError(f"{path}: {error}. Give a .so, an AAR, an APK or a folder.") from None
    stem, seen = path.name.partition(".so")[0], {path.name}
    plugins = [
        it.name for it in path.parent.iterdir() if re.match(rf"{re.escape(stem)}\w", it.name)
    ]
    for library in found:
        names = sorted({*library.needed, *plugins} - seen)
        seen.update(names)
        found += _readable([path.absolute().parent / name for name in names])
    return found


def _readable(files: list[Path]) -> list[SharedLibrary]:
    found = []
    for file in files:
        if _NAME.fullmatch(file.name) and not _C_LIBRARY.fullmatch(file.name) and file.is_file():
            with suppress(ValueError):  # apps keep other things under such names, too
                found.append(read_library(file.absolute(), _SYMBOLS))
    return found


def _back_end_of(library: SharedLibrary, choice: str | None) -> BackEnd | None:
    return min(
        (each for each in BACK_ENDS if each.mark in library.exports),
        key=lambda each: (each.name != choice, not _is_recent(library, each)),
        default=None,
    )


def _is_recent(library: SharedLibrary, back_end: BackEnd) -> bool:
    return not back_end.since or back_end.since[1] in library.exports


def _variant(library: SharedLibrary, everything: list[SharedLibrary], path: Path) -> Variant:
    fitting = [
        each
        for each in everything
        if each.abi == library.abi and len({each.libc, library.libc} - {None}) < 2
    ]
    # The library's own folder comes last, and so wins.
    fitting.sort(key=lambda each: each.path.parent == library.path.parent)
    by_name = {name: it for it in fitting for name in (it.soname, it.path.name) if name}
    files, loaded, missing = {library.path.name: library}, [library], []
    for each in loaded:
        for name in each.needed:
            if name in by_name and name not in files:
                files[name] = by_name[name]
                loaded.append(by_name[name])
            elif name not in files and not (_C_LIBRARY.match(name) or _ON_DEVICES.fullmatch(name)):
                missing.append(name)
    # It may open any of its neighbours later, as it does a delegate.
    taken = {file_digest(each.path) for each in loaded}
    for each in fitting:
        if each.path.parent == library.path.parent and file_digest(each.path) not in taken:
            files.setdefault(each.path.name, each)
    # A loose library for Linux may rely on whatever is installed. The device's loader will say.
    certain = library.libc == Libc.ANDROID or archives.is_archive(path)
    return Variant(library, files, tuple(loaded), tuple(dict.fromkeys(missing)) if certain else ())


def _why_none(path: Path, libraries: list[SharedLibrary]) -> str:
    names = sorted({each.path.name for each in libraries})
    if not names:
        return f"{path} holds no shared library. Give a .so, an AAR, an APK or a folder of them."
    return (
        f"{path} has no runtime that the harness can drive. It looked in {', '.join(names[:20])} "
        f"for {', '.join(each.mark for each in BACK_ENDS)}. For a runtime that is linked into "
        "another library, or has only a C++ interface, build a worker with `harness kit`."
    )


def _how_to_choose(
    path: Path, offers: list[tuple[BackEnd, SharedLibrary]], slip: str | None
) -> str:
    pairs = sorted({(back_end.name, library.path.name) for back_end, library in offers})
    listed = ", ".join(f"{name} ({file})" for name, file in pairs)
    if len(pairs) == 1 and not slip:
        copies = ", ".join(sorted(str(library.path) for _, library in offers))
        return (
            f"{path} has several builds of {listed} for one platform: {copies}. Give one of them."
        )
    names = [name for name, _ in pairs]
    example = names[0] if names.count(names[0]) == 1 else pairs[0][1]
    problem = f'has no runtime "{slip}". It has' if slip else "has several runtimes:"
    return (
        f"{path} {problem} {listed}. Choose one by its name or file, as in library:{path}#{example}"
    )
