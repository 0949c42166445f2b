"""A source's samples and goldens, rewritten for a file that was converted from it.

A warm call reads one small file and imports no numpy.
"""

import json
from collections.abc import Sequence
from pathlib import Path

from harness.core.build import Artifact
from harness.core.cache import cached
from harness.core.data import Frozen
from harness.core.digest import file_digest
from harness.core.errors import NotApplicableError
from harness.core.figures import plural
from harness.core.layout import Arrangement, Layout
from harness.core.model import Input, Source
from harness.core.workload import FEWEST_NEW_SHAPES, Sample, Workload
from harness.formats import file_format, inspected
from harness.formats.inspection import Tensor
from harness.models.layout.matching import misfits
from harness.models.recipe import recipe

_INDEX = "fit.json"
_NEW_SHAPES = "new-shapes.json"

Shapes = tuple[tuple[int, ...], ...]


class _Fit(Frozen):
    layout: Layout
    taken: dict[int, Shapes]  # the samples that the file can take, by number
    doubts: tuple[str, ...]


def fitted(
    workload: Workload,
    source: Source,
    artifact: Artifact,
    *,
    asked: bool = False,
    vary_shapes: bool = False,
    must_vary: bool = True,
) -> Workload:
    """The workload in the file's own terms, without the samples that it was not made for.

    `asked` says that the user chose the first sample's shapes, which are then tried even so.
    Without `must_vary`, a scenario takes other shapes where it can, and is content with one.
    """
    if artifact.path == source.path:
        return workload
    found = inspected(artifact.path)
    known = file_format(found.format)
    if not (known and known.rearranges and found.inputs):
        return workload
    inputs = _completed(found.inputs, artifact.inputs)
    outputs = _completed(found.outputs, artifact.outputs)

    def make(folder: Path) -> None:
        from harness.models.layout.choosing import choose

        converted = Source(export=source.export, format=found.format, **_files(artifact))
        first = workload.samples[0]
        layout, doubts = choose(first, inspected(source.path).outputs, converted, inputs, outputs)
        shapes = [_shapes(sample) for sample in workload.samples]
        # A file that does not say what it takes may be silently wrong at a shape of our choosing.
        vague = vary_shapes and any(tensor.shape is None for tensor in inputs)
        taken = {
            number: each
            for number, each in enumerate(shapes)
            if (_takes(inputs, layout, each) and not vague)
            or (each == shapes[0] and (asked or vague))
        }
        for number in taken:
            _rewrite(workload.samples[number], layout, folder / str(number))
        if workload.new_shapes and 0 in taken and not vague:
            _rewrite_new_shapes(workload.new_shapes, inputs, layout, folder / _NEW_SHAPES)
        fit = _Fit(layout=layout, taken=taken, doubts=doubts)
        (folder / _INDEX).write_text(fit.model_dump_json(), "utf-8")

    content = [
        [list(it.inputs), [file_digest(path) for path in (*it.inputs.values(), *it.goldens)]]
        for it in workload.samples
    ]
    files = [source.sha256, *map(file_digest, (artifact.path, *artifact.companions))]
    key = (
        content,
        files,
        inputs,
        outputs,
        asked,
        vary_shapes,
        workload.new_shapes and file_digest(workload.new_shapes),
        recipe("models/layout", "core/layout.py"),
    )
    folder = cached("layouts", artifact.path.stem, key, make)
    fit = _Fit.model_validate_json((folder / _INDEX).read_bytes())

    made_for = f"{artifact.path.name} is made for {', '.join(map(str, inputs))}"
    if not fit.taken:
        raise NotApplicableError(
            f"{made_for}, and no sample has that shape. Give the model's `shapes` in the catalog, "
            "or ask for other shapes with --input-shape"
        )
    # The accuracy of only some samples would pass for that of all.
    for sample in workload.labelled.samples if workload.labelled and not asked else ():
        if not _takes(inputs, fit.layout, tuple(sample.shapes.values())):
            raise NotApplicableError(f"{made_for}, and the sample {sample.name} has another shape")
    notes, shapes = list(fit.doubts), set(fit.taken.values())
    if left_out := len(workload.samples) - len(fit.taken):
        if not vary_shapes:
            notes.append(f"{plural(left_out, 'sample')} of another shape left out: {made_for}")
        elif must_vary and len(shapes) == 1:
            from harness.models.shapes import spell

            usual = dict(zip(workload.samples[0].inputs, *shapes, strict=True))
            notes.append(f"shapes were not varied: {spell(usual)} is the only one known to fit")
    return workload.but(
        samples=[_moved(workload.samples[n], fit.layout, folder / str(n)) for n in fit.taken],
        layout=fit.layout,
        new_shapes=folder / _NEW_SHAPES if (folder / _NEW_SHAPES).exists() else None,
        warnings=(*workload.warnings, *notes),
    )


def _files(artifact: Artifact) -> dict[str, object]:
    return {"path": artifact.path, "companions": artifact.companions, "sha256": artifact.sha256}


def _completed(recorded: Sequence[Tensor], told: Sequence[Input]) -> list[Tensor]:
    """What the file records, with the shapes that only its converter knew."""
    shapes = {it.name: it.shape for it in told}
    return [it.but(shape=shapes.get(it.name, it.shape)) for it in recorded]


def _shapes(sample: Sample) -> Shapes:
    import numpy as np

    return tuple(np.load(path, mmap_mode="r").shape for path in sample.inputs.values())


def _takes(inputs: Sequence[Tensor], layout: Layout, shapes: Shapes) -> bool:
    """Inputs that could not be paired are fed as they are, for the runtime to refuse."""
    return all(
        each.applies_to(shapes[each.position])
        and not (tensor.shape and misfits(each.shape(shapes[each.position]), tensor.shape))
        for tensor, each in zip(inputs, layout.inputs, strict=False)
    )


def _moved(sample: Sample, layout: Layout, folder: Path) -> Sample:
    inputs = {it.name: folder / f"input-{n}.npy" for n, it in enumerate(layout.inputs)}
    goldens = [folder / f"golden-{n}.npy" for n in range(len(layout.outputs))]
    return sample.but(
        inputs=inputs or sample.inputs, goldens=sample.goldens and (goldens or sample.goldens)
    )


def _rewrite_new_shapes(old: Path, inputs: Sequence[Tensor], layout: Layout, new: Path) -> None:
    """Nothing is written if the file takes too few, or not the first, which is the largest."""
    stream = json.loads(old.read_bytes())
    taken = [
        [each.shape(shapes[each.position]) for each in layout.inputs] or shapes
        for shapes in stream
        if _takes(inputs, layout, shapes)
    ]
    if len(taken) >= FEWEST_NEW_SHAPES and _takes(inputs, layout, stream[0]):
        new.write_text(json.dumps(taken))


def _rewrite(sample: Sample, layout: Layout, folder: Path) -> None:
    import numpy as np

    def write(arrangements: Sequence[Arrangement], old: list[Path], new: Sequence[Path]) -> None:
        for arrangement, path in zip(arrangements, new, strict=False):
            array = np.load(old[arrangement.position])
            np.save(
                path, arrangement.apply(array) if arrangement.applies_to(array.shape) else array
            )

    folder.mkdir()
    moved = _moved(sample, layout, folder)
    write(layout.inputs, list(sample.inputs.values()), list(moved.inputs.values()))
    write(layout.outputs, list(sample.goldens), moved.goldens)
