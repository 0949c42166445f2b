"""`benchmark_bin:PATH`: Paddle-Lite's benchmark tool, as a command."""

from pathlib import Path

from harness.adapters.command.adapter import (
    Command,
    CommandManifest,
    PrintedLatency,
    WrittenOutputs,
)
from harness.adapters.prebuilt import locate
from harness.agent.worker import Worker
from harness.core.device import Device, DeviceFacts
from harness.core.errors import NotApplicableError, UsageError
from harness.core.model import Format

_NAME = "benchmark_bin"
_TIMING = CommandManifest(
    runtime="paddlelite",
    formats=(Format.ARTIFACT,),
    command=(
        _NAME,
        "--optimized_model_file={model}",
        "--input_shape={shapes}",
        "--input_data_path={inputs}",
        "--threads={threads}",
        "--warmup=1",
        "--repeats=1",
    ),
    latency=PrintedLatency(pattern="avg += ([0-9.]+)"),
)
_CHECKING = _TIMING.but(
    command=(*_TIMING.command, "--output_data_path={outputs}"),
    outputs=WrittenOutputs(shape=r"output shape\(NCHW\): ([0-9 ]*)", paths=16),
)


class BenchmarkBin(Command):
    def __init__(self, argument: str | None) -> None:
        path = locate(_NAME, argument, "the program, or a folder that has it")
        self._program = path.name if path.is_file() else _NAME
        self._describe(_NAME, path, _TIMING.but(files=[path]))
        programs = [
            files[self._program] for files in self._layers[0].values() if self._program in files
        ]
        if not programs:
            raise UsageError(f"{path} has no program named {_NAME}. Give the program's own path.")
        self.gives_outputs = all(map(_saves_outputs, programs))
        self._command = _CHECKING if self.gives_outputs else _TIMING

    def worker(self, device: Device, facts: DeviceFacts) -> Worker:
        files = self.files_for(facts)
        if self._program not in files:
            raise NotApplicableError(f"{self.build.spec} has no {_NAME} for {facts.abi}")
        backend = "x86" if facts.abi == "x86_64" else "arm"
        words = (self._program, f"--backend={backend}", *self._command.command[1:])
        return self._worker_for(self._command.but(command=words), files, facts)


def _saves_outputs(program: Path) -> bool:
    """Releases before 2.13 refuse the flag, and the program may not run on this machine."""
    return b"output_data_path" in program.read_bytes()
