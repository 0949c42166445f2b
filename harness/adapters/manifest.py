"""`build.yaml`: what an adapter declares in code, for a build that somebody else has compiled."""

from typing import Annotated

from pydantic import AfterValidator, model_serializer, model_validator

from harness.adapters.registry import adapter_class
from harness.core.build import Arithmetic, Place
from harness.core.data import FilePath, Frozen
from harness.core.errors import suggest
from harness.core.model import Format
from harness.formats import all_formats

MANIFEST = "build.yaml"


class PlaceRow(Frozen):
    """A place by its name alone, or with what differs from the usual place of that name."""

    name: Place
    precision: Arithmetic | None = None
    satisfied_by: tuple[Place, ...] | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: object) -> object:
        return {"name": value} if isinstance(value, str) else value

    @model_serializer
    def _as_typed(self) -> object:
        """A bare name stays one, since it is part of the hash that stored results have."""
        given = {key: value for key, value in self if value is not None}
        return given if len(given) > 1 else str(self.name)

    def declared(self, runtime: str | None) -> Place:
        adapter = adapter_class(runtime) if runtime else None
        rows = (*(adapter.library_places if adapter else ()), self.name)
        usual = rows[rows.index(self.name)].traits
        others = usual.satisfied_by if self.satisfied_by is None else self.satisfied_by
        return Place(self.name, precision=self.precision or usual.precision, satisfied_by=others)


def _known(name: Format) -> Format:
    if name not in (names := all_formats()):
        raise ValueError(f'unknown format "{name}". {suggest(name, names)}')
    return name


class Manifest(Frozen):
    """The keys that every `build.yaml` may have. `Adapter` explains those that it shares."""

    runtime: str | None = None
    version: str | None = None
    files: tuple[FilePath, ...] = ()  # none: the manifest's own folder
    converter: str | None = None
    formats: tuple[Annotated[Format, AfterValidator(_known)], ...] = ()  # none: all
    places: tuple[PlaceRow, ...] = (PlaceRow(name=Place.CPU),)
    env: dict[str, str] = {}
    caches: bool = False
    unoptimised: dict[str, str] = {}
    without_arena: dict[str, str] = {}
    gives_outputs: bool = True
    blind_to: tuple[str, ...] = ()
