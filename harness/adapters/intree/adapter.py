"""`intree`, `intree@VERSION` and `intree@GIT-REF`, each built by its own files."""

import json
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.adapters.base import Adapter, Conversion
from harness.adapters.converting import OUTPUT, run_converter
from harness.adapters.intree import trees
from harness.agent.shells import native_worker
from harness.agent.worker import Worker
from harness.core.build import Artifact, Build, Capability, Precision
from harness.core.cache import cached
from harness.core.device import Device, DeviceFacts
from harness.core.digest import file_digest, tree_digest
from harness.core.errors import NotApplicableError
from harness.core.model import Format, Source

_GLUE = Path(__file__).with_name("glue.c")
_CAPABILITIES = frozenset(Capability) - {Capability.SHARED_PREDICTOR}
_PRECISIONS = {
    Precision.FP32: (),
    Precision.INT8_WEIGHTS: ("--quant_model=true", "--quant_type=QUANT_INT8"),
    Precision.INT16_WEIGHTS: ("--quant_model=true", "--quant_type=QUANT_INT16"),
    Precision.INT8: (),
}


class InTree(Adapter):
    formats = (Format.ONNX, Format.PDMODEL, Format.PADDLE_JSON)

    def __init__(self, argument: str | None) -> None:
        if argument is None:
            spec, self.tree = "intree", trees.working_tree()
        elif argument in trees.releases():
            spec, self.tree = f"intree@{argument}", trees.released_tree(argument)
        else:
            commit, self.tree = trees.commit_tree(argument)
            spec = f"intree@{commit}"
        self._manifest = json.loads((self.tree / "manifest.json").read_bytes())
        self._build = Build(
            spec=spec,
            runtime="intree",
            version=self._manifest["version"],
            sha256=tree_digest(self.tree),
            capabilities=_CAPABILITIES,
        )

    @property
    def build(self) -> Build:
        return self._build

    def worker(self, device: Device, facts: DeviceFacts) -> Worker:
        sources = [
            path for glob in self._manifest["sources"] for path in sorted(self.tree.glob(glob))
        ]
        return native_worker(
            f"intree-{self.build.version}",
            facts.abi,
            [_GLUE, *sources],
            include=[self.tree / folder for folder in self._manifest["include"]],
            flags=[*self._manifest["flags"], f'-DENGINE_VERSION="{self.build.version}"'],
        )

    def convert(self, source: Source, conversion: Conversion) -> Artifact:
        # A manifest that lists no precisions is from before there was a choice.
        if conversion.precision not in self._manifest.get("precisions", [Precision.FP32]):
            raise NotApplicableError(
                f"the converter of {self.build.spec} has no {conversion.precision}"
            )
        target = "arm" if conversion.abi.startswith("arm") else "x86"
        options = [
            f"--valid_targets={target}",
            *_PRECISIONS[conversion.precision],
            *_calibration_flags(conversion.calibration),
            *conversion.flags,
        ]
        command = [
            *(sys.executable, "-m", f"{trees.PACKAGE}.opt"),
            f"--model_file={source.path}",
            *([f"--param_file={source.params}"] if source.params else []),
            f"--optimize_out={Path(OUTPUT).stem}",
        ]
        env = {"PYTHONPATH": str(self.tree.parent)}
        return run_converter(self.build, source, options, lambda: command, target=target, env=env)

    def passes(self) -> dict[str, str]:
        command = [sys.executable, "-B", "-m", f"{trees.PACKAGE}.opt", "--print_passes"]
        listed = subprocess.run(command, cwd=self.tree.parent, capture_output=True, text=True)
        return {name: f"--disable_passes={name}" for name in listed.stdout.split()}


def _calibration_flags(samples: Sequence[Mapping[str, Path]]) -> list[str]:
    """The folder is named by its content, so a conversion that is cached by its flags is too."""
    if not samples:
        return []

    def pack(folder: Path) -> None:
        import numpy as np

        for index, sample in enumerate(samples):
            np.savez(folder / str(index), **{name: np.load(file) for name, file in sample.items()})

    key = [{name: file_digest(file) for name, file in sample.items()} for sample in samples]
    return [f"--calibration_data={cached('calibration', 'samples', key, pack)}"]
