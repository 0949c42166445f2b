"""What `harness init` needs to know of the user's models and builds. Nothing is installed."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.adapters.artifacts import default_build, source_for
from harness.adapters.registry import resolve
from harness.config.catalog import Catalog
from harness.config.starter.project import Project, ProjectModel, unique_name
from harness.core.data import Shape
from harness.core.errors import NotApplicableError, UsageError, unknown_name
from harness.core.model import Input, Model, Source
from harness.formats import inspected
from harness.models import shapes as input_shapes

_EXAMPLES = ("ocr_rec", "shufflenet_v2")


def project_of(
    catalog: Catalog, models: Sequence[str], specs: Sequence[str], shapes: Mapping[str, Shape]
) -> Project:
    """With no model, the built-in ones; with no build, each model's own runtime."""
    found = {typed: catalog.model(typed) for typed in models or _EXAMPLES}
    builds: dict[str, str] = {}
    for spec in dict.fromkeys(specs or map(default_build, found.values())):
        if not resolve(catalog.builds.get(spec, spec)).runs:
            raise UsageError(f"{spec} only converts. Give the runtime as --build.")
        builds[_build_name(spec, catalog, builds)] = spec
    entries: list[ProjectModel] = []
    for typed, model in found.items():
        if typed in catalog.models:
            entries.append(ProjectModel(name=typed, builds=[*builds]))
            continue
        specified = {name: catalog.builds.get(spec, spec) for name, spec in builds.items()}
        source, able = _runners(model, specified)
        inspection = inspected(source.path)
        if inspection.damage:
            raise UsageError(f"{source.path}: {inspection.damage}.")
        inputs = [Input.model_validate(each, from_attributes=True) for each in inspection.inputs]
        own = {name: it for name, it in shapes.items() if not inputs or name in _names(inputs)}
        input_shapes.check(model.name, inputs or [Input(name=name) for name in own], own)
        others = [name for name, each in catalog.models.items() if not _same_files(each, model)]
        entries.append(
            ProjectModel(
                name=unique_name(model.name, [*others, *(each.name for each in entries)]),
                path=Path(typed),
                shapes=own,
                open_inputs=[it.name for it in inputs if it.name not in own and _is_open(it)],
                builds=able,
            )
        )
    if unused := [name for name in shapes if not any(name in each.shapes for each in entries)]:
        raise unknown_name("input", unused[0], [it for each in entries for it in each.open_inputs])
    if idle := [name for name in builds if not any(name in each.builds for each in entries)]:
        raise UsageError(f"{builds[idle[0]]} can run none of these models. Leave it out.")
    return Project(models=entries, builds=builds)


def _build_name(spec: str, catalog: Catalog, named: Mapping[str, str]) -> str:
    """A spec with a path gets a name, so that the path stands in one place."""
    kind, colon, path = spec.partition(":")
    if not colon:
        return spec
    full = f"{kind}:{Path(path).resolve()}"
    return unique_name("shipped", [*named, *(n for n, it in catalog.builds.items() if it != full)])


def _runners(model: Model, builds: Mapping[str, str]) -> tuple[Source, list[str]]:
    """The model's file, and the names of the builds that can run it."""
    sources, refusals = {}, []
    for name, spec in builds.items():
        build = resolve(spec)
        try:
            converter = resolve(build.converter) if build.converter else build
            sources[name] = source_for(model, None, build, converter)
        except NotApplicableError as error:
            refusals.append(f"{spec}: {error}")
    if not sources:
        raise UsageError(f"no build can run {model.name}. {refusals[0]}.")
    return next(iter(sources.values())), [*sources]


def _names(inputs: Sequence[Input]) -> list[str]:
    return [each.name for each in inputs]


def _is_open(declared: Input) -> bool:
    return declared.shape is None or None in declared.shape[1:]


def _same_files(one: Model, other: Model) -> bool:
    first, second = (
        {export.path.resolve() for export in each.exports.values() if export.path}
        for each in (one, other)
    )
    return bool(first & second)
