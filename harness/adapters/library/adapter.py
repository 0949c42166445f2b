"""`library:PATH[#RUNTIME]`: the runtime in a `.so`, an AAR, an APK or a folder of them."""

import copy
import logging
from functools import cached_property
from pathlib import Path

from harness.adapters.base import Adapter
from harness.adapters.library.bundle import Variant, find_runtime
from harness.adapters.prebuilt import locate
from harness.agent.shells import native_worker
from harness.agent.worker import Worker
from harness.core import archives
from harness.core.build import HASH_AS_VERSION, Artifact, Build, Place
from harness.core.cache import cached
from harness.core.device import Device, DeviceFacts
from harness.core.digest import digest_of, file_digest
from harness.core.errors import NotApplicableError, UsageError
from harness.core.files import typed_path
from harness.core.toolchain import Libc
from harness.formats import inspected

log = logging.getLogger(__name__)

_SOURCES = Path(__file__).with_name("worker")
_LARGE_PAGE = 16384
_REALIGN = "Link it with -Wl,-z,max-page-size=16384, or take a later release"


class Library(Adapter):
    def __init__(self, argument: str | None) -> None:
        typed, choice = argument, None
        if argument and "#" in argument and not typed_path(argument).exists():
            typed, _, choice = argument.rpartition("#")
        self._path = locate("library", typed, "a .so, an AAR, an APK or a folder of them")
        self._spec = f"library:{self._path}{f'#{choice}' if choice else ''}"
        self._back_end, self._variants = find_runtime(self._path, choice or None)
        if all(each.missing for each in self._variants):
            raise UsageError(f"{_dependencies_of(self._variants[0], self._path)}.")
        versions = {each.library.version for each in self._variants}
        self._version = versions.pop() if len(versions) == 1 else None
        it = self._back_end
        self.formats, self.loads, self.converter = it.reads, (it.loads,), it.converter
        self.places = it.places
        if it.has_switches:
            self.unoptimised, self.without_arena = {"optimise": "off"}, {"arena": "off"}

    @cached_property
    def build(self) -> Build:
        # Only libraries count, so an app whose Java alone has changed is the same build.
        content = {
            each.platform: {name: file_digest(it.path) for name, it in each.files.items()}
            for each in self._variants
        }
        sha256 = digest_of((self._back_end.name, content))
        return Build(
            spec=self._spec,
            runtime=self._back_end.runtime,
            version=self._version or sha256[:HASH_AS_VERSION],
            sha256=sha256,
            capabilities=self._back_end.capabilities,
        )

    def for_device(self, device: Device, facts: DeviceFacts) -> Adapter:
        variant, switch = self._variant_for(device, facts), self._back_end.float32_switch
        self._check_pages(variant, device, facts)
        if not switch or switch in variant.library.exports or not facts.abi.startswith("arm"):
            return self
        there = copy.copy(self)
        there.places = tuple(Place(each, precision="fp16") for each in self.places)
        return there

    def worker(self, device: Device, facts: DeviceFacts) -> Worker:
        variant = self._variant_for(device, facts)
        program = library_worker(facts.abi, variant.libc or _libcs(facts)[0])
        return program.but(
            files={name: each.path for name, each in variant.files.items()} | program.files,
            env={
                "LD_LIBRARY_PATH": "{dir}",
                "HARNESS_LIBRARY": f"{{dir}}/{variant.library.path.name}",
                "HARNESS_BACK_END": self._back_end.name,
                "ORT_DISABLE_TELEMETRY": "1",
            },
        )

    def completed(self, artifact: Artifact) -> Artifact:
        if not self._back_end.needs_output_count:
            return artifact
        name, count = f"{artifact.path.name}.outputs", len(inspected(artifact.path).outputs)
        folder = cached(
            "outputs", name, (name, count), lambda to: (to / name).write_text(f"{count}")
        )
        return artifact.but(companions=(*artifact.companions, folder / name))

    def model_named(self, name: str) -> Path | None:
        held = archives.assets(self._path) if archives.is_archive(self._path) else {}
        wanted = name.removeprefix("assets/")
        found = [wanted] if wanted in held else [it for it in held if it.endswith(f"/{wanted}")]
        if len(found) > 1:
            raise UsageError(f"{self._path} has several: {', '.join(found)}. Give one as --model.")
        return held[found[0]] if found else None

    def _variant_for(self, device: Device, facts: DeviceFacts) -> Variant:
        """The library's own headers say which C library it needs, whatever holds it."""
        libcs = _libcs(facts)
        for libc in (*libcs, None) if libcs else ():
            for each in self._variants:
                if (each.library.abi, each.libc) != (facts.abi, libc):
                    continue
                if each.missing:
                    raise NotApplicableError(_dependencies_of(each, self._path))
                return each
        if not libcs:
            raise NotApplicableError(
                f"{device.name} has neither Android's loader nor glibc's, so it can open no library"
            )
        systems = ("android" if each == Libc.ANDROID else "linux" for each in libcs)
        offered = sorted(each.platform for each in self._variants)
        narrow = facts.abi == "arm64-v8a" and any("armeabi-v7a" in each for each in offered)
        raise NotApplicableError(
            f"{self._spec} has no library for {device.name}, which takes "
            f"{' or '.join(f'{each}-{facts.abi}' for each in systems)}, only for "
            + ", ".join(offered)
            + (
                ". If it runs 32-bit programs, set `abi: armeabi-v7a` in its entry"
                if narrow
                else ""
            )
        )

    def _check_pages(self, variant: Variant, device: Device, facts: DeviceFacts) -> None:
        least = min(variant.loaded, key=lambda each: each.alignment)
        fact = f"{least.path.name} in {self._spec} is aligned to {least.alignment >> 10} kB"
        if least.alignment < (facts.page_size or 0):
            raise NotApplicableError(
                f"{fact}, and {device.name} has pages of {(facts.page_size or 0) >> 10} kB, so it "
                f"cannot load it. {_REALIGN}"
            )
        if variant.libc == Libc.ANDROID and "64" in facts.abi and least.alignment < _LARGE_PAGE:
            log.warning("%s, so phones with 16 kB pages will refuse it. %s.", fact, _REALIGN)


def library_worker(abi: str, libc: Libc) -> Worker:
    sources = sorted(_SOURCES.glob("*.c"))
    flags = ["-D_GNU_SOURCE", "-pthread", "-ldl"]
    return native_worker("library-worker", abi, sources, flags=flags, libc=libc)


def _libcs(facts: DeviceFacts) -> list[Libc]:
    return [libc for libc, has in ((Libc.ANDROID, facts.bionic), (Libc.GLIBC, facts.glibc)) if has]


def _dependencies_of(variant: Variant, path: Path) -> str:
    return (
        f"{variant.library.path.name} for {variant.platform} needs {', '.join(variant.missing)}, "
        f"which {path} lacks, and which is no part of the system. Give the app's APK, or a folder "
        "that holds them all"
    )
