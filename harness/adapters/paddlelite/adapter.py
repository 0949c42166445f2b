"""`paddlelite@VERSION`: the wheel's `paddle_lite_opt` converts, and its Python binding runs."""

import platform
import re
from functools import cached_property
from pathlib import Path

from harness.adapters.base import Adapter, Conversion, no_reader
from harness.adapters.converting import OUTPUT, run_converter
from harness.adapters.packages import OLD_NUMPY, Package, release_of
from harness.agent.worker import Worker
from harness.core.build import Artifact, Build, Place, Precision
from harness.core.device import Device, DeviceFacts
from harness.core.errors import NotApplicableError, StageError, UsageError
from harness.core.model import Format, Source
from harness.formats import Inspection
from harness.formats.paddlelite_nb import PaddleLiteNb, processor_of

RELEASES = ("2.9", "2.9.1", "2.10", "2.11", "2.12", "2.13rc0", "2.14rc0")

_RELEASED = f"Released: {', '.join(RELEASES)}."
_QUANTISATION = {
    Precision.FP32: (),
    Precision.INT8_WEIGHTS: ("--quant_model=true", "--quant_type=QUANT_INT8"),
    Precision.INT16_WEIGHTS: ("--quant_model=true", "--quant_type=QUANT_INT16"),
}


class PaddleLite(Adapter):
    formats = (Format.PDMODEL, Format.PADDLE_JSON)
    precisions = tuple(_QUANTISATION)
    writes = Format(PaddleLiteNb.name)
    loads = (writes,)
    # With CL_PRECISION_AUTO, its default, it computes in float16 wherever the driver can.
    library_places = (Place(Place.OPENCL, precision="fp16"),)

    def __init__(self, argument: str | None) -> None:
        if not argument:
            raise UsageError(f"paddlelite needs a version, as in paddlelite@2.12. {_RELEASED}")
        version = release_of("paddlelite", argument)
        # A version that is not listed is a slip, unless it is newer than this list.
        if version not in RELEASES and _number(version) <= _number(RELEASES[-1]):
            raise UsageError(f"there is no paddlelite@{argument}. {_RELEASED}")
        # Only Python 3.7 has a wheel of every release. With numpy 2, outputs are silently wrong.
        self.package = Package("paddlelite", version, (OLD_NUMPY,), (3, 7), (3, 7))

    @cached_property
    def build(self) -> Build:
        # No capabilities: the binding holds the GIL, cannot clone, and aborts on any error.
        version = self.package.version
        return Build(
            spec=f"paddlelite@{version}",
            runtime="paddlelite",
            version=version,
            sha256=self.package.sha256,
        )

    def worker(self, device: Device, facts: DeviceFacts) -> Worker:
        return self.package.worker(device, facts, Path(__file__).with_name("backend.py"))

    @classmethod
    def releases(cls) -> list[str]:
        return [f"paddlelite@{version}" for version in RELEASES]

    def lacks(self, path: Path, found: Inspection) -> list[str]:
        if found.format not in (Format.PDMODEL, *self.loads):
            return no_reader(found)
        own = "x86" if platform.machine() == "x86_64" else "arm"
        targets = [each for each in (found.target or own).split(",") if each != "host"] or [own]
        flags = ["--print_supported_ops=true", f"--valid_targets={','.join(targets)}"]
        supported = {row.split()[0] for row in self.ask([*self._opt, *flags])}
        return [
            *(f"kernels for {each}: this wheel runs on {own}" for each in targets if each != own),
            *(f"operator {name}" for name in found.operators if name not in supported),
        ]

    def convert(self, source: Source, conversion: Conversion) -> Artifact:
        if (target := processor_of(conversion.abi)) is None:
            raise NotApplicableError(f"Paddle-Lite's converter has no target for {conversion.abi}")
        if conversion.place != Place.CPU:
            target = "x86_opencl" if target == "x86" else "opencl,arm"
        options = [
            f"--valid_targets={target}",
            *_QUANTISATION[conversion.precision],
            *conversion.flags,
        ]
        try:
            return run_converter(
                self.build, source, options, lambda: self._command(source), target=target
            )
        except StageError as error:
            # The converter has no way to refuse a model but to say so and abort.
            if "This model is not supported" in error.log:
                message = f"the converter of {self.build.spec} does not support this model"
                raise StageError(message, log=error.log) from None
            if source.format == Format.PADDLE_JSON:
                message = (
                    f"{error}. Up to {RELEASES[-1]}, it cannot read Paddle 3's .json: export a "
                    ".pdmodel, with Paddle 2 or with FLAGS_enable_pir_api=0."
                )
                raise StageError(message, log=error.log, crashed=error.crashed) from None
            raise

    @property
    def _opt(self) -> list[str | Path]:
        python = self.package.python
        return [python, "-I", python.with_name("paddle_lite_opt")]

    def _command(self, source: Source) -> list[str | Path]:
        model = (
            [f"--model_file={source.path}", f"--param_file={source.params}"]
            if source.params
            else [f"--model_dir={source.path.parent}"]
        )
        output = ["--optimize_out_type=naive_buffer", f"--optimize_out={Path(OUTPUT).stem}"]
        return [*self._opt, *model, *output]


def _number(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)[:2]]
