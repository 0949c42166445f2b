"""A model's samples and goldens, on disk. A warm call reads one small file and imports no numpy."""

import json
import logging
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from harness.core.cache import cached
from harness.core.data import Shape
from harness.core.digest import file_digest
from harness.core.errors import StageError, UsageError
from harness.core.model import Model, Source
from harness.core.workload import Workload
from harness.formats import is_converted
from harness.models.datasets.label_files import Row
from harness.models.datasets.listing import listed, mask_of
from harness.models.labels import class_files
from harness.models.recipe import recipe
from harness.models.references import references_for
from harness.models.references.base import UnavailableError
from harness.models.sources import source as export_of

log = logging.getLogger(__name__)

_INDEX = "workload.json"
_JUDGING = [f"analysis/{name}.py" for name in ("comparison", "quantities", "rounding", "tasks")]

_unavailable: set[str] = set()
"""The titles of the references that this process has failed to install."""


def workload(
    model: Model,
    source: Source,
    *,
    shapes: Mapping[str, Shape] | None = None,
    vary_shapes: bool = False,
    must_vary: bool = True,
    edge_inputs: bool = False,
    fixed_shapes: bool = False,
    labelled: bool = False,
    seed: int = 0,
    under_test: str = "intree",
) -> Workload:
    """The samples of one case; with `labelled`, those of the accuracy case.

    Without `must_vary`, it is no cause for a warning if a model takes only one shape.
    `fixed_shapes` is for a converter whose files take only the usual shape.
    """
    listing, asked = listed(model), dict(shapes or {})
    seed = 0 if labelled else seed
    model = model.but(samples=listing.few(seed))
    original, obstacles = original_of(model, source)
    widen = not (asked or fixed_shapes)
    known = {each.title(original): each for each in references_for(original.format)}

    def make(folder: Path) -> None:
        from harness.models.assembly import Assembly
        from harness.models.goldens import ReferencePanel
        from harness.models.inputs import inputs_of, is_elastic
        from harness.models.selection import SampleRequest

        log.info("making samples and goldens for %s (once)", model.name)
        inputs = inputs_of(model, source, original, asked)
        request = SampleRequest(
            model, inputs, asked, vary_shapes, widen and is_elastic(source), seed, edge_inputs
        )
        with ReferencePanel(original, [*references.values()], under_test) as panel:
            panel.obstacles += obstacles
            panel.obstacles += (f"{it} is not to be had" for it in known if it not in references)
            assembly = Assembly(request, source, original, panel)
            made = assembly.labelled(listing, folder) if labelled else assembly.saved(folder)
        # With relative paths, so that a cache still works where CI restores it.
        prefix = json.dumps(f"{folder}/")[:-1]
        (folder / _INDEX).write_text(json.dumps(made.model_dump(mode="json")).replace(prefix, '"'))

    key = (
        model.but(exports={}, description=""),
        _contents(model, (source, original), listing.rows if labelled else ()),
        [(it.format, it.sha256, model.exports[it.export].builtin) for it in (source, original)],
        (asked, vary_shapes, edge_inputs, widen, labelled, seed, obstacles, _code()),
    )
    while True:
        references = {title: each for title, each in known.items() if title not in _unavailable}
        votes = {title: under_test in it.shares_kernels_with for title, it in references.items()}
        try:
            folder = cached("workloads", model.name, (key, votes), make)
        except UnavailableError as error:
            # The others may do. The key differs, so a later run tries this one again.
            log.warning("going on without the reference %s: %s", error.title, error.cause)
            _unavailable.add(error.title)
        else:
            break
    found = Workload.model_validate_json((folder / _INDEX).read_bytes(), context={"folder": folder})
    if not (found.only_shape and must_vary):
        return found
    unvaried = f"shapes were not varied: {found.only_shape} is the only one known to fit"
    return found.but(warnings=(*found.warnings, unvaried))


def original_of(model: Model, tested: Source) -> tuple[Source, list[str]]:
    """The file that gives the goldens: for a converted one, the model's first source export.

    It comes with what kept any earlier export from serving.
    """
    obstacles = []
    for name in model.exports if is_converted(tested.format) else ():
        try:
            if not is_converted((found := export_of(model, name)).format):
                return found, []
        except StageError:
            obstacles.append(f"its export {name} fails")
    return tested, obstacles


@cache
def _code() -> str:
    return recipe("models", "runtime/opt", "formats", *_JUDGING)


def _contents(model: Model, sources: Sequence[Source], rows: Sequence[Row]) -> list[object]:
    paths = [path for it in model.samples for path in (it.input, *it.inputs.values(), *it.goldens)]
    paths += class_files(model, sources)
    paths += (path for row in rows for path in (row.path, mask_of(model, row)))
    try:
        digests = [file_digest(path) for path in paths if path]
    except OSError as error:
        place = next((row.place for row in rows if str(row.path) == error.filename), model.name)
        raise UsageError(
            f"{place}: cannot read {error.filename}: {error.strerror}. Correct the catalog."
        ) from None
    return [digests, [(row.name, str(row.path), row.label) for row in rows]]
