"""What a command is pointed at: a model and a build, on some devices."""

from pydantic import PositiveInt, ValidationError, ValidationInfo, field_validator

from harness.adapters.artifacts import default_build
from harness.campaigns.naming import told_apart
from harness.campaigns.session import Session
from harness.campaigns.suites import require_places
from harness.config.reader import explain
from harness.core.build import Place, Precision
from harness.core.case import Case
from harness.core.compiled import HOST, OWN, CacheUse
from harness.core.data import Frozen, Shape
from harness.core.errors import UsageError, unknown_name
from harness.core.files import typed_path
from harness.core.model import InputValue, Model
from harness.core.scenario import ONCE, Scenario


class Target(Frozen):
    device: tuple[str, ...]
    model: str | None = None  # a suite of generated models takes none
    build: str | None = None  # None: the runtime of the model's format
    converter: str | None = None
    export: str | None = None
    precision: Precision = Precision.FP32
    place: Place = Place.CPU
    cache: str | None = None  # OWN, HOST or a file
    threads: PositiveInt = 1
    input_shape: dict[str, Shape] = {}
    input_value: dict[str, InputValue] = {}

    @field_validator("input_shape", "input_value", mode="before")
    @classmethod
    def _from_flags(cls, value: object, info: ValidationInfo) -> object:
        if not isinstance(value, list):
            return value
        for flag in value:
            if "=" not in flag:
                example = "x=1,3,48,320" if info.field_name == "input_shape" else "sr=16000"
                raise ValueError(f'"{flag}" names no input. Write it like {example}')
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
        self, session: Session, scenario: Scenario = ONCE, model: Model | None = None
    ) -> list[Case]:
        """The scenario on each device. `model` is for a campaign that makes its own."""
        if model is None and self.model is None:
            raise UsageError("--model is missing. Give a catalog name such as ocr_rec, or a path.")
        model = model or self._model(session, str(self.model))
        if self.export and self.export not in model.exports:
            raise unknown_name(f"export of {model.name}", self.export, model.exports)
        devices = session.select(self.device)
        shared = self.model_dump(include={"converter", "export", "precision", "place", "threads"})
        beside = told_apart([*map(session.catalog.model, scenario.models)], taken=[model])
        cases = [
            Case(
                **shared,
                device=device,
                model=model.but(values=model.values | self.input_value),
                build=self.build or default_build(model, self.export),
                scenario=scenario,
                beside=tuple(beside),
                cache=self._cache(),
                shapes=self.input_shape,
                seed=session.run.seed,
            )
            for device in devices
        ]
        require_places(session, cases)
        for case in cases[:1]:
            session.preparer.require_precision(case)
        return cases

    def _model(self, session: Session, name: str) -> Model:
        """A name that is neither the catalog's nor a path may be of a model inside the build."""
        is_known = name in session.catalog.models or typed_path(name).exists()
        if self.build and not is_known:
            carried = session.preparer.adapter(self.build).model_named(name)
            return session.catalog.model(carried or name)
        return session.catalog.model(name)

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
