"""A catalog, a matrix and a policy about the user's own models and runtimes."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from harness.config.catalog import Catalog
from harness.core.data import Frozen, Shape
from harness.core.files import typed_path


class ProjectModel(Frozen):
    """A model that the user named."""

    name: str
    path: Path | None = None  # None: the catalog has it already
    shapes: dict[str, Shape] = {}
    open_inputs: tuple[str, ...] = ()  # those whose shape neither the file nor the user gave
    builds: tuple[str, ...]  # that can run it


class Project(Frozen):
    models: tuple[ProjectModel, ...]
    builds: dict[str, str]  # specs by name, with paths as from the working folder

    def catalog(self, folder: Path) -> str:
        """With paths as from `folder`, where it will lie."""

        def relative(path: str | Path) -> str:
            # The system follows a link before `..`, so count from where the folder really is.
            whole = typed_path(path).absolute()
            return os.path.relpath(whole.parent.resolve() / whole.name, folder.resolve())

        def rebased(spec: str) -> str:
            kind, _, path = spec.partition(":")
            is_path = typed_path(path.partition("#")[0]).exists()
            return f"{kind}:./{relative(path)}".replace(":./../", ":../") if is_path else spec

        return self._render("catalog", relative=relative, rebased=rebased)

    def is_in(self, catalog: Catalog) -> bool:
        """Whether a catalog has every name that the matrix and the policy use."""
        models = {each.name for each in self.models}
        return models <= catalog.models.keys() and self._aliases.keys() <= catalog.builds.keys()

    def matrix(self) -> str:
        return self._render("nightly")

    def policy(self) -> str:
        return self._render("release")

    @property
    def _aliases(self) -> dict[str, str]:
        return {name: spec for name, spec in self.builds.items() if name != spec}

    def _render(self, name: str, **functions: object) -> str:
        environment = Environment(
            loader=FileSystemLoader(Path(__file__).with_name("templates")),
            undefined=StrictUndefined,
            trim_blocks=True,
            keep_trailing_newline=True,
            finalize=_yaml,
        )
        return environment.get_template(f"{name}.yaml.j2").render(
            dict(self), aliases=self._aliases, **functions
        )


def unique_name(wanted: str, taken: Iterable[str]) -> str:
    """A name that needs no quoting on a command line, and that no rule reads as a pattern."""
    stem = re.sub(r"[^\w.-]+", "_", wanted).strip("_.-") or "model"
    names = set(taken)
    options = (stem, *(f"{stem}_{number}" for number in range(2, len(names) + 2)))
    return next(name for name in options if name not in names)


def _yaml(value: object) -> str:
    """Every value in a template goes through here, so that any file's name stays one value."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_yaml, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_yaml(key)}: {_yaml(it)}" for key, it in value.items()) + "}"
    text = str(value)
    is_plain = re.fullmatch(r"[\w./][\w./@-]*(:[\w./][\w./@-]*)?", text) and text.lower() != "null"
    return text if is_plain else json.dumps(text, ensure_ascii=not text.isprintable())
