"""`paddlelite@VERSION`: the wheel's `paddle_lite_opt` converts, and its Python binding runs."""

import re
from functools import cached_property
from pathlib import Path

from harness.adapters.base import Adapter, Conversion
from harness.adapters.converting import OUTPUT, run_converter
from harness.adapters.packages import Package, release_of
from harness.agent.shells import python_worker
from harness.agent.worker import Worker
from harness.core.build import Artifact, Build, Place, Precision
from harness.core.device import Device, DeviceFacts
from harness.core.errors import NotApplicableError, StageError, UsageError
from harness.core.model import Format, Source

RELEASES = ("2.9", "2.9.1", "2.10", "2.11", "2.12", "2.13rc0", "2.14rc0")

_RELEASED = f"Released: {', '.join(RELEASES)}."
_TARGETS = {"x86_64": "x86", "arm64-v8a": "arm", "armeabi-v7a": "arm"}
_QUANTISATION = {
    Precision.FP32: (),
    Precision.INT8_WEIGHTS: ("--quant_model=true", "--quant_type=QUANT_INT8"),
    Precision.INT16_WEIGHTS: ("--quant_model=true", "--quant_type=QUANT_INT16"),
}


class PaddleLite(Adapter):
    formats = (Format.PDMODEL, Format.PADDLE_JSON)

    def __init__(self, argument: str | None) -> None:
        if not argument:
            raise UsageError(f"paddlelite needs a version, as in paddlelite@2.12. {_RELEASED}")
        version = release_of("paddlelite", argument)
        # A version that is not listed is a slip, unless it is newer than this list.
        if version not in RELEASES and _number(version) <= _number(RELEASES[-1]):
            raise UsageError(f"there is no paddlelite@{argument}. {_RELEASED}")
        # Only Python 3.7 has a wheel of every release. With numpy 2, outputs are silently wrong.
        self.package = Package("paddlelite", version, ("numpy<2",), (3, 7), (3, 7))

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
        python = self.package.python_on(device, facts)
        return python_worker(Path(__file__).with_name("backend.py"), python)

    def convert(self, source: Source, conversion: Conversion) -> Artifact:
        if conversion.abi not in _TARGETS:
            raise NotApplicableError(f"Paddle-Lite's converter has no target for {conversion.abi}")
        if conversion.precision not in _QUANTISATION:
            raise NotApplicableError(
                "Paddle-Lite's converter quantises only weights. For INT8 arithmetic, give it a "
                "model that is already quantised, and leave the precision at fp32."
            )
        target = _TARGETS[conversion.abi]
        if conversion.place != Place.CPU:
            target = "x86_opencl" if target == "x86" else "opencl,arm"
        options = [
            f"--valid_targets={target}",
            *_QUANTISATION[conversion.precision],
            *conversion.flags,
        ]
        try:
            return run_converter(
                self.build, source, options, lambda: self._opt(source), target=target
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

    def _opt(self, source: Source) -> list[str | Path]:
        python = self.package.python
        model = (
            [f"--model_file={source.path}", f"--param_file={source.params}"]
            if source.params
            else [f"--model_dir={source.path.parent}"]
        )
        output = ["--optimize_out_type=naive_buffer", f"--optimize_out={Path(OUTPUT).stem}"]
        return [python, "-I", python.with_name("paddle_lite_opt"), *model, *output]


def _number(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)[:2]]
