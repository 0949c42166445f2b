"""A case: everything that the harness does is a list of these."""

from harness.core.build import Place, Precision
from harness.core.cache import slug
from harness.core.compiled import CacheUse
from harness.core.data import Frozen, Shape
from harness.core.digest import digest_of
from harness.core.model import Model
from harness.core.scenario import Scenario


class Expectation(Frozen):
    """A failure that a suite knows of. With `kinds`, any other failure is still unexpected."""

    reason: str
    kinds: tuple[str, ...] = ()


class Case(Frozen):
    device: str
    model: Model
    scenario: Scenario
    beside: tuple[Model, ...] = ()  # the scenario's other models
    build: str = "intree"
    converter: str | None = None  # None: the build's own
    locations: dict[str, str] = {}  # those two with full paths, where a suite gave relative ones
    export: str | None = None  # None: the model's first that the converter reads
    precision: Precision = Precision.FP32
    flags: tuple[str, ...] = ()  # for the converter
    place: Place = Place.CPU
    cache: CacheUse | None = None
    threads: int = 1
    shapes: dict[str, Shape] = {}
    seed: int = 0
    repeat: int = 0  # tells apart cases that are otherwise the same
    reruns: int = 0  # how often a failure is run again, to see whether it is flaky
    keep_outputs: bool = False  # leave each sample's answer among the case's logs
    expect: Expectation | None = None

    @property
    def id(self) -> str:
        """Readable, and the same from night to night."""
        path = "/".join((self.device, self.model.name, self.build, self.scenario.name))
        return path + "".join(f",{key}={value}" for key, value in self.options.items())

    @property
    def options(self) -> dict[str, str]:
        """The settings that differ from a default."""
        options = {
            "converter": self.converter != self.build and self.converter,
            "export": self.export,
            "precision": self.precision != Precision.FP32 and self.precision,
            "flags": "+".join(self.flags),
            "place": self.place != Place.CPU and self.place,
            "cache": self.cache and self.cache.origin,
            "threads": self.threads != 1 and self.threads,
            **{name: "x".join(map(str, shape)) for name, shape in self.shapes.items()},
            "repeat": self.repeat,
        }
        return {key: str(value) for key, value in options.items() if value}

    @property
    def cpu_id(self) -> str:
        """The id of the same case on the CPU, which all its places share."""
        return self.id if self.place == Place.CPU else self.but(place=Place.CPU).id

    @property
    def build_spec(self) -> str:
        return self.locations.get(self.build, self.build)

    @property
    def converter_spec(self) -> str | None:
        return self.converter and self.locations.get(self.converter, self.converter)

    @property
    def neighbours(self) -> tuple["Case", ...]:
        """The same request for each of the models beside this one."""
        return tuple(
            self.but(model=each, beside=(), export=None, shapes={}) for each in self.beside
        )

    @property
    def folder(self) -> str:
        """Where the case's logs go, inside its run's folder."""
        return f"cases/{slug(self.id)}-{digest_of(self.id)[:8]}"
