"""A build that somebody else has compiled: its `build.yaml`, and its files for each device."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from harness.adapters.base import Adapter
from harness.adapters.manifest import MANIFEST, Manifest
from harness.config.paths import build_beside
from harness.core import secrets
from harness.core.archives import is_archive, libraries
from harness.core.build import HASH_AS_VERSION, Build, Capability
from harness.core.device import DeviceFacts
from harness.core.digest import digest_of, file_digest
from harness.core.errors import NotApplicableError, UsageError
from harness.core.files import typed_path
from harness.core.model import Format
from harness.core.toolchain import TARGETS
from harness.formats import all_formats, is_converted

Files = dict[str, Path]

_EVERY_DEVICE = ""
_PLATFORMS = {f"{system}{abi}" for system in ("", "android-", "linux-") for abi in TARGETS}


class Prebuilt(Adapter):
    """What the adapters of such builds share."""

    def _describe(self, kind: str, path: Path, manifest: Manifest) -> None:
        """Take on the build that `manifest` describes; the spec names it as `kind:path`."""
        self._kind, self._path, self._manifest = kind, path, manifest
        self._origins = manifest.files or (manifest_of(path).absolute().parent,)
        for origin in self._origins:
            if not origin.exists():
                raise UsageError(f"{manifest_of(path)}: files: there is no {origin}.")
        secrets.register(manifest.env)
        if manifest.converter:
            self.converter = build_beside(manifest_of(path), manifest.converter)
        named = manifest.formats or all_formats()
        self.formats = tuple(each for each in named if not is_converted(each))
        self.loads = tuple(filter(is_converted, named))
        if manifest.converter and not self.loads:
            self.loads = (Format.ARTIFACT,)
        self.places = tuple(row.declared(manifest.runtime) for row in manifest.places)
        self.caches, self.gives_outputs = manifest.caches, manifest.gives_outputs
        self.unoptimised, self.without_arena = manifest.unoptimised, manifest.without_arena
        self.blind_to = tuple(dict.fromkeys((*type(self).blind_to, *manifest.blind_to)))

    @property
    @abstractmethod
    def capabilities(self) -> frozenset[Capability]: ...

    @cached_property
    def build(self) -> Build:
        # Paths stay out of the identity, so that a copy of a build is the same build.
        content = [
            {(f"{platform}/{name}"): file_digest(path) for name, path in files.items()}
            for layer in self._layers
            for platform, files in sorted(layer.items())
        ]
        settings = self._manifest.model_dump(exclude={"files"}, exclude_defaults=True)
        sha256 = digest_of((content, settings))
        return Build(
            spec=f"{self._kind}:{self._path}",
            runtime=self._manifest.runtime or self._kind,
            version=self._manifest.version or sha256[:HASH_AS_VERSION],
            sha256=sha256,
            capabilities=self.capabilities,
        )

    @property
    def env(self) -> dict[str, str]:
        return {"LD_LIBRARY_PATH": "{dir}", **self._manifest.env}

    def files_for(self, facts: DeviceFacts) -> Files:
        """What goes to a device. Of two files with one name, the later origin's goes."""
        system = "android" if facts.android else "linux"
        chosen: Files = {}
        for origin, layer in zip(self._origins, self._layers, strict=True):
            fitting = [f"{system}-{facts.abi}", facts.abi, _EVERY_DEVICE]
            platform = next((each for each in fitting if each in layer), None)
            if platform is None:
                raise NotApplicableError(
                    f"{origin} has nothing for {system}-{facts.abi}, only for "
                    f"{', '.join(sorted(layer))}"
                )
            chosen |= layer[platform]
        return chosen

    @cached_property
    def _layers(self) -> Sequence[dict[str, Files]]:
        return [_by_platform(origin) for origin in self._origins]


def locate(kind: str, argument: str | None, what: str) -> Path:
    """The path in the spec `kind:argument`, which should be that of `what`."""
    if not argument:
        raise UsageError(f"the build {kind} needs a path. Write {kind}:PATH, with {what}.")
    path = typed_path(argument)
    if not path.exists():
        raise UsageError(f"{kind}:{argument}: there is no {path}. Give {what}.")
    return path


def manifest_of(path: Path) -> Path:
    return path / MANIFEST if path.is_dir() else path


def _by_platform(origin: Path) -> dict[str, Files]:
    if is_archive(origin):
        origin = libraries(origin)
    if origin.is_file():
        return {_EVERY_DEVICE: {origin.name: origin}}
    folders = {each.name: each for each in origin.iterdir() if each.name in _PLATFORMS}
    return {
        platform: {
            file.name: file
            for file in sorted(folder.iterdir())
            if file.is_file() and file.name != MANIFEST
        }
        for platform, folder in (folders or {_EVERY_DEVICE: origin}).items()
    }
