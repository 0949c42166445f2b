"""Where a page's links lead. A link to what cannot be reached is None, and is shown as text."""

from collections.abc import Container
from urllib.parse import quote


class Links:
    """For a page in a run's folder, which may be copied anywhere: it links only within that."""

    is_served = False
    report = "index.html"
    history = "history.html"

    def __init__(self, files: Container[str] | None = None) -> None:
        """`files` are those of the run's that are still there; by default, all."""
        self._files = files

    def file(self, name: str) -> str | None:
        return f"./{quote(name)}" if self._files is None or name in self._files else None

    def run(self, run: str) -> str | None:
        return None

    def case(self, run: str, case: str) -> str | None:
        return None

    def comparison(self, before: str, after: str) -> str | None:
        return None

    def device(self, name: str) -> str | None:
        return None

    def model(self, name: str) -> str | None:
        return None
