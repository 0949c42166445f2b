"""A generated design as a model like any other, with an ONNX and a Paddle export."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path

import numpy as np

from harness.core.cache import cached
from harness.core.model import Export, Model, SampleFiles
from harness.models.generated.blueprint import Design
from harness.models.onnx_writer import to_onnx

_PADDLE_SCRIPT = Path(__file__).with_name("export_paddle.py")


def as_model(design: Design) -> Model:
    """Equal designs give models of the same name."""
    graph = design.graph
    data = to_onnx(graph).SerializeToString()
    digest = hashlib.sha256(b"".join([data, *(x.tobytes() for x in design.inputs)])).hexdigest()

    def make(folder: Path) -> None:
        (folder / "model.onnx").write_bytes(data)
        for index, x in enumerate(design.inputs):
            np.save(folder / f"{index}.npy", x)
        described = {"shape": graph.inputs[0].shape, "nodes": [*map(asdict, graph.nodes)]}
        (folder / "graph.json").write_text(json.dumps(described))
        np.savez(folder / "constants.npz", allow_pickle=False, **graph.constants)

    folder = cached("generated", "model", digest, make)
    paddle = Export(
        script=_PADDLE_SCRIPT, packages=("paddlepaddle==2.6.2",), env={"GENERATED": str(folder)}
    )
    return Model(
        name=f"generated-{digest[:8]}",
        description=f"Generated: {design}.",
        exports={"onnx": Export(path=folder / "model.onnx"), "paddle@2.6": paddle},
        samples=tuple(SampleFiles(input=folder / f"{n}.npy") for n in range(len(design.inputs))),
    )
