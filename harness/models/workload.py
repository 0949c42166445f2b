"""A model's samples and goldens, on disk. A warm call reads one small file and imports no numpy."""

import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from harness.core.cache import cached
from harness.core.data import Shape
from harness.core.digest import file_digest
from harness.core.errors import UsageError
from harness.core.model import Input, Model, SampleFiles, Source
from harness.core.workload import Sample, Workload
from harness.models.recipe import recipe

if TYPE_CHECKING:
    from harness.models.samples import Draft

log = logging.getLogger(__name__)

_INDEX = "workload.json"
_SAMPLE_SUFFIXES = (".npy", ".png", ".jpg", ".jpeg", ".bmp", ".webp", ".tif", ".tiff")


def workload(
    model: Model,
    source: Source,
    *,
    shapes: Mapping[str, Shape] | None = None,
    vary_shapes: bool = False,
    seed: int = 0,
    under_test: str = "intree",
    inputs: Sequence[Input] = (),
) -> Workload:
    """The samples of one case. `inputs` describe an artifact that only an adapter can read."""
    model = model.but(samples=[each for files in model.samples for each in _expanded(files)])
    asked = dict(shapes or {})
    onnxruntime_under_test = under_test == "onnxruntime"

    def make(folder: Path) -> None:
        from harness.models.labels import class_names
        from harness.models.oracle import consult
        from harness.models.selection import Selection

        log.info("making samples and goldens for %s (once)", model.name)
        oracle = consult(source, onnxruntime_under_test=onnxruntime_under_test)
        oracle = replace(oracle, inputs=oracle.inputs or tuple(inputs))
        chosen = Selection(model, oracle, asked, vary_shapes=vary_shapes, seed=seed)
        labels = None
        if names := class_names(model, source):
            labels = folder / "labels.json"
            labels.write_text(json.dumps(names))
        made = Workload(
            samples=tuple(_saved(model, it, folder / str(n)) for n, it in enumerate(chosen.drafts)),
            golden_source=chosen.golden_source,
            tolerance=model.tolerance,
            warnings=tuple(chosen.warnings),
            labels=labels,
        )
        # With relative paths, so that a cache still works where CI restores it.
        prefix = json.dumps(f"{folder}/")[:-1]
        (folder / _INDEX).write_text(json.dumps(made.model_dump(mode="json")).replace(prefix, '"'))

    request = (asked, vary_shapes, seed, onnxruntime_under_test, inputs)
    key = (model, _digests(model), source.format, source.sha256, request, _tools())
    folder = cached("workloads", model.name, key, make)
    return Workload.model_validate_json((folder / _INDEX).read_bytes(), context={"folder": folder})


@cache
def _tools() -> tuple[str, str]:
    return recipe("models", "runtime/opt"), version("onnxruntime")


def _expanded(files: SampleFiles) -> Iterator[SampleFiles]:
    if not (files.input and files.input.is_dir()):
        yield files
        return
    if files.goldens or files.label:
        raise UsageError(f"{files.input} is a folder, so it takes no goldens or label of its own.")
    visible = (path for path in files.input.iterdir() if not path.name.startswith("."))
    paths = sorted(path for path in visible if path.suffix.lower() in _SAMPLE_SUFFIXES)
    if not paths:
        raise UsageError(f"{files.input} holds no samples ({', '.join(_SAMPLE_SUFFIXES)}).")
    yield from (SampleFiles(input=path) for path in paths)


def _digests(model: Model) -> list[str]:
    paths = [path for it in model.samples for path in (it.input, *it.inputs.values(), *it.goldens)]
    try:
        return [file_digest(path) for path in (*paths, model.labels) if path]
    except OSError as error:
        raise UsageError(
            f"{model.name}: cannot read {error.filename}: {error.strerror}. Correct the catalog."
        ) from None


def _saved(model: Model, draft: "Draft", folder: Path) -> Sample:
    import numpy as np

    from harness.models.pictures import thumbnail

    folder.mkdir()
    inputs = [folder / f"input-{index}.npy" for index in range(len(draft.inputs))]
    goldens = [folder / f"golden-{index}.npy" for index in range(len(draft.goldens))]
    for path, array in zip(inputs + goldens, (*draft.inputs.values(), *draft.goldens), strict=True):
        np.save(path, np.asarray(array, order="C"))
    picture = None
    if model.task and (image := thumbnail(next(iter(draft.inputs.values())), model.pixels)):
        image.save(picture := folder / "picture.png")
    return Sample(
        name=draft.name,
        inputs=dict(zip(draft.inputs, inputs, strict=True)),
        goldens=tuple(goldens),
        label=draft.label,
        picture=picture,
    )
