"""The C interfaces that the worker can drive. Each has a file of its name in `worker/`."""

from dataclasses import dataclass

from harness.core.build import Capability, Place
from harness.core.model import Format

_THREADS = frozenset({Capability.THREAD_LANES, Capability.THREAD_COUNT})


@dataclass(frozen=True)
class BackEnd:
    name: str
    runtime: str
    mark: str
    """The function by which a library is known to have this interface."""
    loads: Format
    capabilities: frozenset[Capability]
    since: tuple[str, str] | None = None
    """The oldest release that will do, and a function that came with it."""
    reads: tuple[Format, ...] = ()
    """The source formats that it loads unconverted."""
    converter: str | None = None
    places: tuple[Place, ...] = (Place.CPU,)
    has_switches: bool = False
    """Whether it takes the options `optimise=off` and `arena=off`."""
    float32_switch: str | None = None
    """The function without which it computes in float16 on ARM."""
    needs_output_count: bool = False

    @property
    def symbols(self) -> set[str]:
        return set(filter(None, (self.mark, self.since and self.since[1], self.float32_switch)))


# Where one library has several, the first is taken.
BACK_ENDS = (
    BackEnd(
        "onnxruntime",
        runtime="onnxruntime",
        mark="OrtGetApiBase",
        reads=(Format.ONNX,),
        loads=Format("ort"),
        capabilities=_THREADS | {Capability.SHARED_PREDICTOR, Capability.CLEAN_ERRORS},
        places=(Place.CPU, Place("xnnpack"), Place("nnapi"), Place("qnn", precision="fp16")),
        has_switches=True,
    ),
    BackEnd(
        "litert",
        runtime="litert",
        mark="LiteRtCreateCompiledModel",
        since=("2.1.0", "LiteRtGetCompiledModelOutputTensorLayouts"),
        loads=Format("tflite"),
        converter="onnx2tf",
        capabilities=_THREADS | {Capability.CLEAN_ERRORS},
        places=(Place.CPU, Place("gpu", precision="fp16"), Place("npu", precision="fp16")),
    ),
    BackEnd(
        "tflite",
        runtime="litert",
        mark="TfLiteInterpreterCreate",
        loads=Format("tflite"),
        converter="onnx2tf",
        capabilities=_THREADS | {Capability.CLEAN_ERRORS},
    ),
    BackEnd(
        "ncnn",
        runtime="ncnn",
        mark="ncnn_net_create",
        since=("20230223", "ncnn_net_get_output_name"),
        loads=Format("ncnn"),
        converter="pnnx",
        capabilities=_THREADS | {Capability.SHARED_PREDICTOR},
        places=(Place.CPU, Place("cpu-fp16", precision="fp16")),
        float32_switch="ncnn_option_set_use_fp16_storage",
    ),
    BackEnd(
        "paddlelite",
        runtime="paddlelite",
        mark="Java_com_baidu_paddle_lite_PaddlePredictor_run",
        loads=Format("paddlelite-nb"),
        capabilities=_THREADS,
        needs_output_count=True,
    ),
)
