"""`benchmark_bin:PATH`: Paddle-Lite's benchmark tool, as a command."""

from pathlib import Path

from harness.adapters.command.adapter import CommandManifest, PrintedLatency, WrittenOutputs
from harness.adapters.command.preset import Preset
from harness.core.model import Format

_FLAGS = (
    "--input_shape={shapes}",
    "--input_data_path={inputs}",
    "--threads={threads}",
    "--warmup=1",
    "--repeats=1",
)
# The library's default comes first. The tool's own is "high", which binds it to the big cores.
_POWER_MODES = {"no_bind": 3, "high": 0, "low": 1, "full": 2, "rand_high": 4, "rand_low": 5}


class BenchmarkBin(Preset):
    identity = CommandManifest(
        runtime="paddlelite",
        formats=(Format.ARTIFACT,),
        command=("benchmark_bin", "--optimized_model_file={model}", *_FLAGS),
        latency=PrintedLatency(pattern="avg += ([0-9.]+)"),
    )

    def saves_outputs(self, program: Path) -> bool:
        return b"output_data_path" in program.read_bytes()  # from 2.13

    def manifest_for(self, program: Path, abi: str) -> CommandManifest:
        manifest = self.identity.but(options={"power_mode": _POWER_MODES})
        name, model, *flags = (*manifest.command, "--power_mode={power_mode}")
        if b"optimized_model_path" in program.read_bytes():
            # Up to 2.9 it has no back ends, and writes its times only to a file.
            flags += ["--optimized_model_path={model}", "--result_path=/proc/self/fd/1"]
            latency = PrintedLatency(pattern="average = *([0-9.]+)")
            return manifest.but(command=(name, *flags), latency=latency)
        flags += [model, f"--backend={'x86' if abi == 'x86_64' else 'arm'}"]
        if not self.gives_outputs:
            return manifest.but(command=(name, *flags))
        return manifest.but(
            command=(name, *flags, "--output_data_path={outputs}"),
            outputs=WrittenOutputs(shape=r"output shape\(NCHW\): ([0-9 ]*)", paths=16),
        )
