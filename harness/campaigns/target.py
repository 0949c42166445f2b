"""What a command is pointed at: a model and a build, on some devices."""

from collections.abc import Iterable

from pydantic import PositiveInt, ValidationError, field_validator

from harness.campaigns.session import Session
from harness.config.reader import explain
from harness.core.build import USUAL_PLACES, Place, Precision
from harness.core.case import Case
from harness.core.compiled import HOST, OWN, CacheUse
from harness.core.data import Frozen, Shape
from harness.core.errors import UsageError, unknown_name
from harness.core.files import typed_path
from harness.core.model import Model
from harness.core.scenario import Scenario


def require_places(session: Session, places: Iterable[Place], builds: Iterable[str]) -> None:
    """A place that none of the builds declares is a slip, unless it is one that many have."""
    if unusual := set(places).difference(USUAL_PLACES):
        declared = {place for spec in builds for place in session.preparer.adapter(spec).places}
        for place in unusual - declared:
            raise unknown_name("place", place, {*USUAL_PLACES, *declared})


class Target(Frozen):
    device: tuple[str, ...]
    model: str | None = None  # a suite of generated models takes none
    build: str = "intree"
    converter: str | None = None
    export: str | None = None
    precision: Precision = Precision.FP32
    place: Place = Place.CPU
    cache: str | None = None  # OWN, HOST or a file
    threads: PositiveInt = 1
    input_shape: dict[str, Shape] = {}

    @field_validator("input_shape", mode="before")
    @classmethod
    def _from_flags(cls, value: object) -> object:
        if not isinstance(value, list):
            return value
        for flag in value:
            if "=" not in flag:
                raise ValueError(f'"{flag}" names no input. Write it like x=1,3,48,320')
        return dict(flag.rsplit("=", 1) for flag in value)

    @classmethod
    def of(cls, **flags: object) -> "Target":
        """A target from a command's flags. One that is None takes its default."""
        try:
            return cls.model_validate({k: v for k, v in flags.items() if v is not None})
        except ValidationError as failure:
            error = failure.errors()[0]
            raise UsageError(
                f"--{str(error['loc'][0]).replace('_', '-')}: {explain(error)}"
            ) from None

    def cases(
        self, session: Session, scenarios: Iterable[Scenario], model: Model | None = None
    ) -> list[Case]:
        """Each scenario on each device. `model` is for a campaign that makes its own."""
        if model is None and self.model is None:
            raise UsageError("--model is missing. Give a catalog name such as ocr_rec, or a path.")
        model = model or session.catalog.model(str(self.model))
        if self.export and self.export not in model.exports:
            raise unknown_name(f"export of {model.name}", self.export, model.exports)
        require_places(session, [self.place], [self.build])
        devices = session.select(self.device)
        shared = self.model_dump(exclude={"device", "model", "cache", "input_shape"})
        cache = self._cache()
        return [
            Case(
                **shared,
                device=device,
                model=model,
                scenario=scenario,
                beside=tuple(map(session.catalog.model, scenario.models)),
                cache=cache,
                shapes=self.input_shape,
                seed=session.run.seed,
            )
            for scenario in scenarios
            for device in devices
        ]

    def _cache(self) -> CacheUse | None:
        if self.cache is None:
            return None
        if self.cache.lower() in (OWN, HOST):
            return CacheUse(origin=self.cache.lower())
        file = typed_path(self.cache).absolute()
        if not file.is_file():
            raise UsageError(
                f"there is no cache {self.cache}. Give {OWN}, {HOST}, or a file that "
                "`harness cache build` has made."
            )
        return CacheUse(origin=f"./{file.name}", file=file)
