"""Names for models that are given as files. A name is part of a case's id, so two must differ."""

from collections.abc import Sequence
from pathlib import Path

from harness.config.catalog import DEFAULT_EXPORT
from harness.core.model import Model


def told_apart(models: Sequence[Model], taken: Sequence[Model] = ()) -> list[Model]:
    """Each keeps its name unless another model has it too. Then it gets enough of its path.

    So `a/model.onnx` and `b/model.onnx` become `a/model` and `b/model`. Entries of the catalog,
    and the models that are `taken`, keep their names.
    """
    everyone = [*models, *taken]

    def named(model: Model) -> Model:
        rivals = [it for it in everyone if it.name == model.name and not _same(it, model)]
        if not (rivals and (path := _file(model))):
            return model
        theirs = {name for it in rivals for name in (it.name, *_names(_file(it)))}
        return model.but(name=next((it for it in _names(path) if it not in theirs), str(path)))

    return list(map(named, models))


def _file(model: Model) -> Path | None:
    """Where a model lies that is no more than a file."""
    export = model.exports.get(DEFAULT_EXPORT)
    bare = export and model == Model(name=model.name, exports={DEFAULT_EXPORT: export})
    path = export.path if export and bare else None
    return path.resolve() if path and model.name in (path.stem, path.resolve().name) else None


def _same(one: Model, other: Model) -> bool:
    return one == other or (_file(one) is not None and _file(one) == _file(other))


def _names(path: Path | None) -> list[str]:
    """From the shortest to the longest."""
    if path is None:
        return []
    tails = [Path(*path.parts[-count:]) for count in range(1, len(path.parts))]
    return [str(name) for tail in tails for name in (tail.with_suffix(""), tail)]
