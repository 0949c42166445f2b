"""`intree`, `intree@VERSION` and `intree@GIT-REF`, each built by its own files."""

import logging
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from packaging.version import Version

from harness.adapters.base import Adapter, Conversion
from harness.adapters.converting import OUTPUT, run_converter
from harness.adapters.intree import caches, history, lacks, trees
from harness.adapters.intree.recipe import manifest_of, recipe
from harness.agent.shells import native_worker
from harness.agent.worker import Worker
from harness.core.build import USUAL_PLACES, Artifact, Build, Capability, Place, Precision
from harness.core.cache import cached
from harness.core.compiled import CACHE_FILE, Chip
from harness.core.device import Device, DeviceFacts
from harness.core.digest import file_digest, tree_digest
from harness.core.environments import python_environment
from harness.core.errors import NotApplicableError, StageError
from harness.core.model import Format, Source
from harness.core.toolchain import Libc
from harness.formats import Inspection

log = logging.getLogger(__name__)

_GLUE = Path(__file__).with_name("glue.c")
_CAPABILITIES = frozenset(Capability) - {Capability.SHARED_PREDICTOR}
_TARGETS = {
    Place.CPU: "",
    Place.OPENCL: "opencl,",
    Place.OPENCL_IMAGE: "opencl,",
    Place.OPENCL_HALF: "opencl_half,",
    Place.OPENCL_BUFFER: "opencl_buffer,",
}
_PRECISIONS = {
    Precision.FP32: (),
    Precision.INT8_WEIGHTS: ("--quant_model=true", "--quant_type=QUANT_INT8"),
    Precision.INT16_WEIGHTS: ("--quant_model=true", "--quant_type=QUANT_INT16"),
    Precision.INT8: (),
}


class InTree(Adapter):
    formats = (Format.ONNX, Format.PDMODEL, Format.PADDLE_JSON)
    writes = Format("intree-nb")
    loads = (writes,)

    def __init__(self, argument: str | None) -> None:
        if argument is None:
            spec, self.tree = "intree", trees.working_tree()
        elif argument in trees.releases():
            spec, self.tree = f"intree@{argument}", trees.released_tree(argument)
        else:
            commit, self.tree = trees.commit_tree(argument)
            spec = f"intree@{commit}"
        self._manifest = manifest_of(self.tree)
        self._build = Build(
            spec=spec,
            runtime="intree",
            version=self._manifest["version"],
            sha256=tree_digest(self.tree),
            capabilities=_CAPABILITIES,
        )
        self.places = USUAL_PLACES if "places" in self._manifest else (Place.CPU,)
        self.caches = self._manifest.get("caches", False)
        # A manifest that lists no precisions is from before there was a choice.
        self.precisions = tuple(map(Precision, self._manifest.get("precisions", ["fp32"])))

    @property
    def build(self) -> Build:
        return self._build

    @classmethod
    def releases(cls) -> list[str]:
        return [*(f"intree@{version}" for version in trees.releases()), "intree"]

    @classmethod
    def between(cls, good: str, bad: str) -> dict[str, str]:
        return history.commits_between(good, bad)

    def predecessors(self) -> list[str]:
        own = Version(self.build.version)
        return [f"intree@{it}" for it in reversed(trees.releases()) if Version(it) <= own]

    def lacks(self, path: Path, found: Inspection) -> list[str]:
        return lacks.lacks(self, self.tree, path, found)

    def worker(self, device: Device, facts: DeviceFacts) -> Worker:
        return self._worker(facts.abi, Libc.STATIC)

    def worker_for(self, place: Place, device: Device, facts: DeviceFacts) -> Worker:
        if place == Place.CPU:
            return self.worker(device, facts)
        """Where no program can load a driver, the static worker says that it has no OpenCL."""
        return self._worker(facts.abi, facts.driver_libc)

    def _worker(self, abi: str, libc: Libc) -> Worker:
        name, sources, include, flags = recipe(self.tree, abi, libc)
        return native_worker(name, abi, [_GLUE, *sources], include=include, flags=flags, libc=libc)

    def pack(self, artifact: Artifact, chip: Chip, max_memory: int | None) -> Path:
        if not self.caches:
            return super().pack(artifact, chip, max_memory)
        if chip.soc is None:
            log.warning(
                'the SoC is not known, so it is taken to be "%s". Name it with --target-soc.',
                caches.DEFAULT_SOC,
            )

        def make(folder: Path) -> None:
            caches.pack(
                self.tree,
                artifact.path,
                folder / CACHE_FILE,
                abi=chip.abi,
                soc=chip.soc or caches.DEFAULT_SOC,
                cpu_features=chip.cpu_features,
                max_memory=max_memory,
            )

        key = (self.build.sha256, artifact.sha256, chip)
        return cached("compiled", chip.soc or chip.abi, key, make) / CACHE_FILE

    def convert(self, source: Source, conversion: Conversion) -> Artifact:
        if conversion.place not in self.places:
            raise NotApplicableError(
                f"the converter of {self.build.spec} has no {conversion.place} place"
            )
        target = _TARGETS[conversion.place] + ("arm" if conversion.abi.startswith("arm") else "x86")
        options = [
            f"--valid_targets={target}",
            *_PRECISIONS[conversion.precision],
            *_calibration_flags(conversion.calibration),
            *([f"--max_memory={conversion.max_memory}"] if conversion.max_memory else []),
            *conversion.flags,
        ]
        command = [
            *(sys.executable, "-m", f"{trees.PACKAGE}.opt"),
            f"--model_file={source.path}",
            *([f"--param_file={source.params}"] if source.params else []),
            f"--optimize_out={Path(OUTPUT).stem}",
        ]

        def run(*packages: Path) -> Artifact:
            env = {"PYTHONPATH": os.pathsep.join(map(str, (self.tree.parent, *packages)))}
            return run_converter(
                self.build, source, options, lambda: command, target=target, env=env
            )

        try:
            return run()
        except StageError as failure:
            if "No module named 'scipy'" not in failure.log:
                raise
        # Converters before 0.5 need it to compute an error function, which few conversions do.
        return run(python_environment(["scipy"], dependencies=False).site_packages)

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
