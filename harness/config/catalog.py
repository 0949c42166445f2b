"""The catalog: models and builds by name. The user's overrides the shipped one, name by name."""

from functools import cache
from pathlib import Path
from typing import Self

from pydantic import model_validator

from harness.config.paths import build_beside
from harness.config.reader import read
from harness.config.suites import SHIPPED
from harness.core.archives import unpacked
from harness.core.data import Frozen
from harness.core.errors import UsageError, suggest, unknown_name
from harness.core.files import typed_path
from harness.core.model import Export, Model

DEFAULT_EXPORT = "default"

_USUAL_PLACES = (Path("catalog.yaml"), Path("suites/catalog.yaml"))


class Catalog(Frozen):
    models: dict[str, Model] = {}
    builds: dict[str, str] = {}  # a name for a build spec

    def model(self, name_or_path: str | Path) -> Model:
        """The entry of that name, or else a model made of that file or folder."""
        if name_or_path in self.models:
            return self.models[str(name_or_path)]
        path = unpacked(typed_path(name_or_path))
        if name_or_path and path.exists():
            path = path.absolute()
            name = path.resolve().name if path.is_dir() else path.stem
            return Model(name=name, exports={DEFAULT_EXPORT: Export(path=path)})
        if path.suffix or len(path.parts) > 1:
            beside = [str(each) for each in path.parent.glob(f"*{path.suffix}")]
            hint = suggest(str(path), beside[:20]) if beside else "Check the path."
            raise UsageError(f"there is no model file or folder {path}. {hint}")
        raise unknown_name("model", str(name_or_path), self.models)


class _Entry(Model):
    """A model as it is typed: named by its key, and with `source` for its only export."""

    name: str = ""
    source: Export | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: object) -> object:
        return {"source": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _has_files(self) -> Self:
        if bool(self.source) == bool(self.exports):
            raise ValueError("give either source: PATH or exports: {NAME: ..., ...}")
        return self

    def named(self, name: str) -> Model:
        fields = {field: getattr(self, field) for field in Model.model_fields}
        exports = {DEFAULT_EXPORT: self.source} if self.source else self.exports
        return Model.model_validate({**fields, "name": name, "exports": exports})


class CatalogFile(Frozen):
    models: dict[str, _Entry] = {}
    builds: dict[str, str] = {}


def load_catalog(path: Path | None = None) -> Catalog:
    found = path or next(filter(Path.is_file, _USUAL_PLACES), None)
    shipped, own = _shipped(), _read(found) if found else Catalog()
    return Catalog(models=shipped.models | own.models, builds=shipped.builds | own.builds)


@cache
def _shipped() -> Catalog:
    return _read(SHIPPED / "catalog.yaml")


def _read(path: Path) -> Catalog:
    file = read(path, CatalogFile)
    return Catalog(
        models={name: entry.named(name) for name, entry in file.models.items()},
        builds={name: build_beside(path, spec) for name, spec in file.builds.items()},
    )
