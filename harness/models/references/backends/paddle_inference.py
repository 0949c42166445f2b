"""PaddlePaddle 2.6 or 3 as a reference."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from paddle import inference


def load(path: str, companions: list[str]) -> Callable[[dict[str, Any]], list[Any]]:
    if len(companions) == 1:
        config = inference.Config(path, companions[0])
    elif companions:  # Paddle 1 may keep each weight in a file of its own
        config = inference.Config(str(Path(path).parent))
    else:
        config = inference.Config(path, "")
    config.disable_gpu()
    if hasattr(config, "disable_mkldnn"):  # Paddle 3 has it on by default
        config.disable_mkldnn()
    config.disable_glog_info()
    config.switch_ir_optim(False)
    config.set_cpu_math_library_num_threads(1)
    predictor = inference.create_predictor(config)

    def infer(inputs: dict[str, Any]) -> list[Any]:
        for name, x in inputs.items():
            predictor.get_input_handle(name).copy_from_cpu(x)
        predictor.run()
        names = predictor.get_output_names()
        return [predictor.get_output_handle(name).copy_to_cpu() for name in names]

    return infer
