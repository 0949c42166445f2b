"""`benchmark_model:PATH`: TFLite's benchmark tool, as a command."""

from pathlib import Path

from harness.adapters.command.adapter import CommandManifest, PrintedLatency
from harness.adapters.command.layout import with_output_layout
from harness.adapters.command.preset import Preset
from harness.agent.worker import Worker
from harness.core.build import Artifact
from harness.core.device import Device, DeviceFacts
from harness.core.model import Format


class BenchmarkModel(Preset):
    identity = CommandManifest(
        runtime="litert",
        formats=(Format("tflite"),),
        command=(
            "benchmark_model",
            "--graph={model}",
            "--num_threads={threads}",
            # It takes the inputs in the model's order, whatever they are called here.
            "--input_layer={names}",
            "--input_layer_shape={shapes}",
            "--input_layer_value_files={named_inputs}",
            "--warmup_runs=1",
            "--warmup_min_secs=0",
            "--num_runs=1",
            "--min_secs=0",
        ),
        tensors="raw",
        latency=PrintedLatency(pattern=r"Inference \(avg\): ([0-9.e+]+)", unit="us"),
    )

    def saves_outputs(self, program: Path) -> bool:
        return b"output_filepath" in program.read_bytes()

    def manifest_for(self, program: Path, abi: str) -> CommandManifest:
        saving = ["--output_filepath={outputs}"] if self.gives_outputs else []
        return self.identity.but(command=(*self.identity.command, *saving))

    def worker(self, device: Device, facts: DeviceFacts) -> Worker:
        worker = super().worker(device, facts)
        joined = {"HARNESS_JOINED_OUTPUTS": "1"} if self.gives_outputs else {}
        return worker.but(env=worker.env | joined)

    def completed(self, artifact: Artifact) -> Artifact:
        """The tool writes all outputs into one file, and prints neither types nor shapes."""
        return with_output_layout(artifact) if self.gives_outputs else artifact
