"""A small failing model as a folder to hand to a runtime's authors: files, inputs and a catalog."""

import shutil
from pathlib import Path

from ruamel.yaml import YAML

from harness.core.model import Model, Source
from harness.core.workload import Workload


def save(model: Model, source: Source, workload: Workload, folder: Path) -> None:
    """Write into an empty folder."""
    folder.mkdir(parents=True, exist_ok=True)

    def copy(path: Path, name: str) -> str:
        return Path(shutil.copyfile(path, folder / name)).name

    # A format finds its other files by the model's stem, or else by their own names.
    for path in dict.fromkeys(filter(None, (source.params, *source.companions, source.path))):
        is_namesake = path.stem == source.path.stem and path.suffixes
        file = copy(path, path.with_stem("model").name if is_namesake else path.name)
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
