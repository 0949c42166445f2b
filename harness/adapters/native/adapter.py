"""`native:PATH`: a prebuilt worker and the libraries that it loads."""

from harness.adapters.manifest import MANIFEST, Manifest
from harness.adapters.prebuilt import Prebuilt, locate, manifest_of
from harness.agent.worker import Worker
from harness.config.reader import read
from harness.core.archives import is_archive
from harness.core.build import Capability
from harness.core.device import Device, DeviceFacts
from harness.core.errors import NotApplicableError, UsageError


class NativeManifest(Manifest):
    worker: str = "worker"
    capabilities: tuple[Capability, ...] = (Capability.THREAD_LANES,)


class Native(Prebuilt):
    def __init__(self, argument: str | None) -> None:
        path = locate("native", argument, f"a build's folder or its {MANIFEST}")
        if is_archive(path):
            raise UsageError(
                f"{path} has libraries but no worker. Build one with `harness kit`, and add the "
                f'archive to "files" in its {MANIFEST}.'
            )
        file = manifest_of(path)
        self._native = read(file, NativeManifest) if file.exists() else NativeManifest()
        self._describe("native", path, self._native)
        program = self._native.worker
        if not any(program in files for layer in self._layers for files in layer.values()):
            raise UsageError(
                f'{path} has no program named "{program}". Build one with `harness kit`, or give '
                f'its name as "worker" in {MANIFEST}.'
            )

    @property
    def capabilities(self) -> frozenset[Capability]:
        return frozenset(self._native.capabilities)

    def worker(self, device: Device, facts: DeviceFacts) -> Worker:
        files, program = self.files_for(facts), self._native.worker
        if program not in files:
            raise NotApplicableError(f'{self.build.spec} has no "{program}" for {facts.abi}')
        return Worker(files=files, argv=(f"{{dir}}/{program}",), env=self.env)
