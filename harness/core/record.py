"""The record of a run: all that any page, summary or API call shows."""

from base64 import b64encode
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field

from harness.core.data import Frozen
from harness.core.details import Investigation, Past, Profiles
from harness.core.result import Result, Status
from harness.core.run import Run, Verdict
from harness.core.signoff import Signoff

Details = Annotated[Past | Profiles | Investigation | Signoff, Field(discriminator="kind")]


class Record(Frozen):
    run: Run
    results: tuple[Result, ...]
    details: Details | None = None
    pictures: dict[Path, str] = {}  # the samples' PNG files in base64, by where each once was

    @property
    def verdict(self) -> Verdict:
        return self.run.verdict({result.status for result in self.results})

    def finished(
        self,
        details: Details | None = None,
        conclusions: Sequence[str] = (),
        *,
        interrupted: bool = False,
    ) -> Self:
        """The record of the run as it ends now."""
        run = self.run.but(
            ended=datetime.now(UTC),
            interrupted=interrupted,
            conclusions=conclusions,
            ruling=self._ruling(details),
        )
        return self.but(run=run, details=details).with_pictures()

    def with_pictures(self) -> Self:
        """With those pictures of its samples that are still in the cache, which may be cleared."""
        pictures = dict(self.pictures)
        for path in self.picture_paths:
            with suppress(OSError):
                pictures[path] = pictures.get(path) or b64encode(path.read_bytes()).decode()
        return self.but(pictures=pictures)

    @property
    def picture_paths(self) -> list[Path]:
        readings = (reading for result in self.results for reading in result.readings)
        return sorted({reading.picture for reading in readings if reading.picture})

    def _ruling(self, details: Details | None) -> Verdict | None:
        if isinstance(details, Signoff):
            return details.decision.verdict
        if isinstance(details, Past) and details.lapses:
            failed = any(result.status is Status.FAIL for result in self.results)
            return Verdict.FAIL if failed else Verdict.ERROR
        return None
