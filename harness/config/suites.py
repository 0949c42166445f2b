"""Finding a suite by name: the user's own first, then the shipped ones."""

from pathlib import Path
from typing import Literal

from harness.config.document import Document
from harness.core.errors import UsageError, unknown_name
from harness.core.files import typed_path
from harness.core.scenario import Scenario, Suite

_PACKAGE = Path(__file__).parent.parent

# A wheel carries the checkout's suites and nightly workflow inside the package.
_ROOT = _PACKAGE if (_PACKAGE / "suites").is_dir() else _PACKAGE.parent
SHIPPED = _ROOT / "suites"
WORKFLOW = _ROOT / ".github" / "workflows" / "nightly.yml"


def find(name_or_path: str | Path) -> Path:
    path = typed_path(name_or_path)
    if path.is_file():
        return path
    if path.suffix in (".yaml", ".yml") or len(path.parts) > 1:
        raise UsageError(f"there is no file {path}. Give the path of a suite, or a suite's name.")
    suites = {
        file.stem: file
        for folder in (SHIPPED, Path("suites"))
        for file in folder.glob("*.y*ml")
        if file.stem != "catalog"
    }
    if path.name not in suites:
        raise unknown_name("suite", path.name, suites)
    return suites[path.name]


def kind_of(path: Path) -> Literal["generated", "matrix", "stress"] | None:
    """By the key that only that kind of suite has. None for any other YAML."""
    keys = Document(path).lines
    if ("graphs",) in keys:
        return "generated"
    if ("matrix",) in keys:
        return "matrix"
    return "stress" if ("scenarios",) in keys else None


def scenario_of(suite: Suite, name: str) -> Scenario:
    known = {scenario.name: scenario for scenario in suite.scenarios}
    if name not in known:
        raise unknown_name("scenario", name, known)
    return known[name]
