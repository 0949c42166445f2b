"""A small failing model as a folder to hand to a runtime's authors: files, inputs and a catalog."""

import shutil
from pathlib import Path

from ruamel.yaml import YAML

from harness.core.model import Model, Source
from harness.core.workload import Workload


def save(model: Model, source: Source, workload: Workload, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)

    def copy(path: Path, name: str) -> str:
        return Path(shutil.copyfile(path, folder / name)).name

    for path in filter(None, (source.params, source.path)):
        file = copy(path, f"model{path.suffix}")
    samples = []
    for number, sample in enumerate(workload.samples):
        inputs = {
            name: copy(path, f"input-{number}-{index}.npy")
            for index, (name, path) in enumerate(sample.inputs.items())
        }
        for index, path in enumerate(sample.goldens):
            copy(path, f"golden-{number}-{index}.npy")
        samples.append({"inputs": inputs})
    limits = model.model_dump(include={"tolerance", "quantised"}, exclude_defaults=True)
    entry = {"exports": {source.export: file}, "samples": samples, **limits}
    YAML().dump({"models": {model.name: entry}}, folder / "catalog.yaml")
