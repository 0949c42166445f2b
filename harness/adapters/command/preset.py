"""A maker's benchmark tool, as a command whose manifest the harness knows."""

from abc import abstractmethod
from pathlib import Path

from harness.adapters.command.adapter import Command, CommandManifest
from harness.adapters.prebuilt import locate
from harness.agent.worker import Worker
from harness.core.device import Device, DeviceFacts
from harness.core.errors import NotApplicableError, UsageError


class Preset(Command):
    """A tool's flags differ between its releases, and it may not run on this machine.

    So the flags that it has are told by their names among its bytes.
    """

    identity: CommandManifest
    """Its runtime and formats, and its usual name as the first word. Part of the build's hash."""

    def __init__(self, argument: str | None) -> None:
        name = self.identity.command[0]
        path = locate(name, argument, "the program, or a folder that has it")
        self._program = path.name if path.is_file() else name
        self._command = self.identity
        self._describe(name, path, self.identity.but(files=[path]))
        layer = self._layers[0].values()
        programs = [files[self._program] for files in layer if self._program in files]
        if not programs:
            raise UsageError(f"{path} has no program named {name}. Give the program's own path.")
        self.gives_outputs = all(map(self.saves_outputs, programs))

    @abstractmethod
    def saves_outputs(self, program: Path) -> bool: ...

    @abstractmethod
    def manifest_for(self, program: Path, abi: str) -> CommandManifest:
        """How to start that very program."""

    def worker(self, device: Device, facts: DeviceFacts) -> Worker:
        files = self.files_for(facts)
        if self._program not in files:
            raise NotApplicableError(f"{self.build.spec} has no {self._program} for {facts.abi}")
        manifest = self.manifest_for(files[self._program], facts.abi)
        words = (self._program, *manifest.command[1:])
        return self._worker_for(manifest.but(command=words), files, facts)
