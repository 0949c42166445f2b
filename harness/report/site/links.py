"""The site's addresses. Names and case ids go in the query, where any text is safe."""

from collections.abc import Callable, Container
from functools import cache
from urllib.parse import quote, urlencode

from harness.report.links import Links


class SiteLinks(Links):
    is_served = True

    def __init__(
        self, run: str = "", files: Container[str] = (), has: Callable[[str], bool] = bool
    ) -> None:
        """`run` is the one that the page is about, and `files` those of its that are here.

        `has` tells whether another run that the page names is still stored.
        """
        super().__init__(files)
        self._has = cache(has)
        self.report = _address(run)
        self.history = f"{self.report}history"
        self.files = f"{self.report}files"
        self.earlier = f"/compare?{urlencode({'b': run})}"

    def file(self, name: str) -> str | None:
        return super().file(name) and f"{self.report}{quote(name)}"

    def run(self, run: str) -> str | None:
        return _address(run) if self._has(run) else None

    def case(self, run: str, case: str) -> str | None:
        return self.run(run) and f"{_address(run)}case?{urlencode({'id': case}, safe='/,=@')}"

    def comparison(self, before: str, after: str) -> str | None:
        return self.run(before) and f"/compare?{urlencode({'a': before, 'b': after})}"

    def device(self, name: str) -> str:
        return f"/device?{urlencode({'name': name})}"

    def model(self, name: str) -> str:
        return f"/model?{urlencode({'name': name})}"

    def runs(self, **filters: str) -> str:
        return f"/?{urlencode(filters)}"


def _address(run: str) -> str:
    return f"/runs/{quote(run, safe='')}/"
