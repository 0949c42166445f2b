"""The files beside a backend that it imports. Only the worker may run them, so they are parsed."""

import ast
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from harness.core.digest import tree_files
from harness.core.errors import UsageError

_IMPORTERS = ("import_module", "__import__")


def with_neighbours(backend: Path) -> dict[str, Path]:
    """The backend, and the modules and folders beside it that it imports, directly or not."""
    folder, files, seen = backend.parent, [backend], set[str]()
    for path in files:
        for name in sorted(_imports(path, strict=path.parent == folder) - seen):
            seen.add(name)
            files += [each for each in _files_of(folder, name) if each != backend]
    return {path.relative_to(folder).as_posix(): path for path in sorted(files)}


def parsed(path: Path) -> ast.Module:
    try:
        return ast.parse(path.read_bytes(), path.name)
    except SyntaxError as error:
        raise UsageError(f"{path}:{error.lineno or 1}: not valid Python: {error.msg}.") from None


def _files_of(folder: Path, name: str) -> list[Path]:
    """In Python's own order: a package, a module, then a folder without `__init__.py`."""
    package = folder / name
    if (package / "__init__.py").is_file():
        return tree_files(package)
    modules = [folder / f"{name}.py", folder / f"{name}.so", *folder.glob(f"{name}.*.so")]
    if found := sorted(filter(Path.is_file, modules)):
        return found
    is_importable = package.is_dir() and name not in sys.stdlib_module_names
    inside = tree_files(package) if is_importable else []
    return inside if any(path.suffix in (".py", ".so") for path in inside) else []


def _imports(path: Path, *, strict: bool) -> set[str]:
    """A package may hold files that are never imported, so there a bad one is passed over."""
    if path.suffix == ".py":
        with suppress(*([] if strict else [UsageError])):
            tops = {name.partition(".")[0] for name in _imported(parsed(path))}
            return set(filter(str.isidentifier, tops))
    return set()


def _imported(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        match node:
            case ast.Import():
                yield from (alias.name for alias in node.names)
            case ast.ImportFrom(module=str(module), level=0):
                yield module
            case ast.Call(
                func=ast.Name(id=function) | ast.Attribute(attr=function),
                args=[ast.Constant(value=str(module)), *_],
            ) if function in _IMPORTERS:
                yield module
