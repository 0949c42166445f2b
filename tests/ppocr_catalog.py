"""A catalog whose PP-OCR entries point at the test copies, in place of the hub.

`python -m tests.ppocr_catalog FILE` writes it, for `--catalog FILE`.
"""

import json
import sys
from pathlib import Path

from harness.config.catalog import load_catalog
from harness.config.suites import SHIPPED
from tests import ppocr


def write_catalog(path: Path) -> Path:
    """`ppocr_v4_rec`, `ppocr_v4_det` and `ppocr_cls`, each with the exports `paddle` and `onnx`."""
    shipped = load_catalog(SHIPPED / "catalog.yaml").models
    labels = path.with_suffix(".labels.txt").absolute()
    labels.write_text("\n".join(ppocr.characters()[1:-1]), "utf-8")
    kept = {"task", "shapes", "pixels", "quantised"}
    entries = {
        "rec": shipped["ppocr_v4_rec"].model_dump(include=kept) | {"labels": str(labels)},
        "det": shipped["ppocr_v4_det"].model_dump(include=kept),
        "cls": {"task": "classification", "shapes": {"x": ppocr.SHAPES["cls"]}},
    }
    models = {
        "ppocr_cls" if kind == "cls" else f"ppocr_v4_{kind}": entry
        | {
            "exports": {
                "paddle": str(ppocr.paddle_folder(kind)),
                "onnx": str(ppocr.onnx_file(kind)),
            }
        }
        for kind, entry in entries.items()
    }
    path.write_text(json.dumps({"models": models}, indent=2))
    return path


if __name__ == "__main__":
    write_catalog(Path(sys.argv[1]))
