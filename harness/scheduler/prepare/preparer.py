"""The host's part of a case: its builds, its model's files, its artifact and its samples."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from harness.adapters.base import Adapter, Conversion, artifact_at
from harness.adapters.inspection.vetting import inspected, vetted
from harness.adapters.registry import resolve
from harness.agent.worker import Worker
from harness.core.build import Artifact, Place, Precision
from harness.core.case import Case
from harness.core.compiled import HOST, OWN, CacheUse, Chip
from harness.core.device import Device, DeviceFacts
from harness.core.digest import digest_of
from harness.core.errors import LabError, NotApplicableError, StageError, UsageError
from harness.core.model import Format, Input, Source
from harness.core.workload import Workload
from harness.models.sources import source
from harness.models.workload import workload
from harness.scheduler.cancel import in_background, unless_cancelled

T = TypeVar("T")

# Not the case's, so that every run tests the same file, on samples that it was not fitted to.
_CALIBRATION_SEED = 2**31 - 1


class Preparer:
    """Makes each thing once in a run, whichever devices ask for it. A failure is shared too."""

    def __init__(self, builds: Mapping[str, str], cancel: threading.Event) -> None:
        self._builds = builds
        self._cancel = cancel
        self._made: dict[str, Future[Any]] = {}
        self._lock = threading.Lock()

    def check(self, case: Case) -> None:
        """Raise the `UsageError` that the case would meet. Other errors become its result."""
        self.runtime(case)
        self.converter(case)
        with suppress(LabError, NotApplicableError, StageError):
            for each in (case, *case.neighbours):
                self.workload(each)

    def adapter(self, spec: str) -> Adapter:
        return self._once(("adapter", spec), lambda: resolve(self._builds.get(spec, spec)))

    def runtime(self, case: Case) -> Adapter:
        return self.adapter(case.build_spec)

    def converter(self, case: Case) -> Adapter:
        return self.adapter(case.converter_spec or self.runtime(case).converter or case.build_spec)

    def source(self, case: Case) -> Source:
        request = (case.model, case.export, (*self.converter(case).formats, Format.ARTIFACT))
        return self._once(("source", request), lambda: source(*request))

    def workload(self, case: Case) -> Workload:
        files = self.source(case)
        options: dict[str, Any] = {
            "shapes": case.shapes,
            "vary_shapes": case.scenario.vary_shapes,
            "seed": case.seed,
            "under_test": self.runtime(case).build.runtime,
        }

        def make() -> Workload:
            if files.format != Format.ARTIFACT:
                return workload(case.model, files, **options)
            found = inspected(files.path)
            inputs = [Input.model_validate(each, from_attributes=True) for each in found.inputs]
            try:
                return workload(case.model, files, inputs=inputs, **options)
            except UsageError as error:
                if not found.damage:
                    raise
                raise UsageError(
                    f"{files.path}: {found.damage}.\nTo run it even so: {error}"
                ) from None

        return self._once(("workload", case.model, files, options), make)

    def artifact(self, case: Case, facts: DeviceFacts, max_memory: int | None = None) -> Artifact:
        converter, files = self.converter(case), self.source(case)
        build = self.runtime(case).build
        conversion = Conversion(
            abi=facts.abi,
            precision=case.precision,
            place=case.place,
            flags=case.flags,
            calibration=self._calibration(case, files),
            max_memory=max_memory,
        )

        def convert() -> Artifact:
            if files.format != Format.ARTIFACT:
                return converter.convert(files, conversion)
            stored = inspected(files.path).precision
            if case.precision in (Precision.FP32, stored) or stored is None:
                return artifact_at(files.path)
            raise NotApplicableError(
                f"{files.path.name} is converted already, as {stored}. "
                f"For {case.precision}, give the model that it was made from"
            )

        artifact = self._once(("artifact", converter.build.spec, files, conversion), convert)
        return self._once(("vetted", artifact, build.spec), lambda: vetted(artifact, build))

    def worker(self, case: Case, device: Device, facts: DeviceFacts) -> Worker:
        adapter = self.runtime(case)
        key = ("worker", case.build_spec, device.name, case.place)
        return self._once(key, lambda: adapter.worker_for(case.place, device, facts))

    def cache(self, case: Case, artifact: Artifact, facts: DeviceFacts) -> CacheUse | None:
        """The case's cache, with its file if it starts with one."""
        use, adapter = case.cache, self.runtime(case)
        if use is None:
            return None
        if not adapter.caches:
            raise NotApplicableError(f"{adapter.build.spec} has no compiled caches")
        if case.beside:
            raise NotApplicableError("a cache is for one model, and the scenario has several")
        if use.origin == HOST:
            return use.but(file=self.packed(case, artifact, Chip.of(facts, use.soc)))
        if use.origin != OWN and not (use.file and use.file.is_file()):
            raise NotApplicableError(f"there is no cache from {use.origin}")
        return use

    def packed(
        self, case: Case, artifact: Artifact, chip: Chip, max_memory: int | None = None
    ) -> Path:
        """The artifact's cache for a chip, made on this host."""
        if case.place != Place.CPU:
            raise NotApplicableError(f"only a device with the driver can compile for {case.place}")
        adapter = self.runtime(case)
        return self._once(
            ("packed", case.build_spec, artifact.sha256, chip),
            lambda: adapter.pack(artifact, chip, max_memory),
        )

    def _calibration(self, case: Case, files: Source) -> tuple[dict[str, Path], ...]:
        if case.precision != Precision.INT8 or files.format == Format.ARTIFACT:
            return ()
        fitted = self._once(
            ("calibration", case.model, files, case.shapes),
            lambda: workload(case.model, files, shapes=case.shapes, seed=_CALIBRATION_SEED),
        )
        return tuple(sample.inputs for sample in fitted.samples)

    def _once(self, key: object, make: Callable[[], T]) -> T:
        name = digest_of(key)
        with self._lock:
            if name not in self._made:
                self._made[name] = in_background(make)
            future: Future[T] = self._made[name]
        return unless_cancelled(future, self._cancel)
