"""The host's part of a case: its builds, its model's files, its artifact and its samples."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from harness.adapters.artifacts import (
    check_output,
    check_precision,
    converted,
    needs_converter,
    source_for,
    vetted,
)
from harness.adapters.base import Adapter, Conversion
from harness.adapters.registry import resolve
from harness.agent.plan import agent_program
from harness.agent.worker import Worker
from harness.core.accuracy import ACCURACY
from harness.core.build import Artifact, Build, Place, Precision
from harness.core.case import Case
from harness.core.compiled import HOST, OWN, CacheUse, Chip
from harness.core.device import Device, DeviceFacts
from harness.core.digest import digest_of
from harness.core.errors import LabError, NotApplicableError, StageError, UsageError
from harness.core.model import Input, Source
from harness.core.workload import Workload
from harness.formats import is_converted
from harness.models.layout.fitting import fitted
from harness.models.workload import original_of, workload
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
        if not self.runtime(case).runs:
            raise UsageError(
                f"{case.build} only converts. Give it as --converter, with another --build."
            )
        self.converter(case)
        with suppress(LabError, NotApplicableError, StageError):
            for each in (case, *case.neighbours):
                self.workload(each)

    def adapter(self, spec: str) -> Adapter:
        return self._once(("adapter", spec), lambda: resolve(self._builds.get(spec, spec)))

    def runtime(self, case: Case) -> Adapter:
        return self.adapter(case.build_spec)

    def runtime_on(self, case: Case, device: Device, facts: DeviceFacts) -> Adapter:
        """The build that the case's spec means on its device."""
        key = ("runtime", case.build_spec, device.name)
        return self._once(key, lambda: self.runtime(case).for_device(device, facts))

    def converter(self, case: Case) -> Adapter:
        return self.adapter(self._converter_spec(case))

    def source(self, case: Case) -> Source:
        build, converter = self.runtime(case), self.converter(case)
        key = ("source", case.model, case.export, case.build_spec, case.converter_spec)
        return self._once(key, lambda: source_for(case.model, case.export, build, converter))

    def converter_build(self, case: Case) -> Build:
        """For a model that came converted it is the runtime's, and no converter is installed."""
        converter = self.converter(case)
        with suppress(LabError, NotApplicableError, StageError):
            if not needs_converter(self.source(case), converter):
                return self.runtime(case).build
        return converter.build

    def require_precision(self, case: Case) -> None:
        """Raise `UsageError` if the case's precision cannot be had, before anything is made."""
        if case.precision == Precision.FP32:
            return
        try:
            source = self.source(case)
        except (LabError, NotApplicableError, StageError):
            return  # that becomes the case's result
        try:
            check_precision(self.converter(case), source, case.precision)
        except NotApplicableError as error:
            raise UsageError(f"--precision {case.precision}: {error}.") from None

    def workload(self, case: Case) -> Workload:
        files, runtime = self.source(case), self.runtime(case)
        if case.scenario == ACCURACY and not runtime.gives_outputs:
            raise NotApplicableError(f"{runtime.build.spec} gives no outputs to count")
        options: dict[str, Any] = {
            "shapes": case.shapes,
            "vary_shapes": case.scenario.vary_shapes,
            "must_vary": not case.scenario.guard,
            "edge_inputs": case.scenario.edge_inputs,
            "fixed_shapes": self.converter(case).fixes_shapes,
            "labelled": case.scenario == ACCURACY,
            "seed": case.seed,
            "under_test": runtime.build.runtime,
        }
        key = ("workload", case.model, files, options)
        return self._once(key, lambda: workload(case.model, files, **options))

    def fitted(self, case: Case, artifact: Artifact) -> Workload:
        """The case's workload in the terms of the file that the worker loads."""
        made, files = self.workload(case), self.source(case)
        options = {
            "asked": bool(case.shapes),
            "vary_shapes": case.scenario.vary_shapes,
            "must_vary": not case.scenario.guard,
        }

        def fit() -> Workload:
            return fitted(made, original_of(case.model, files)[0], artifact, **options)

        return self._once(("fitted", case.model, made, artifact, options), fit)

    def artifact(self, case: Case, facts: DeviceFacts, max_memory: int | None = None) -> Artifact:
        converter, files = self.converter(case), self.source(case)
        build = self.runtime(case)
        conversion = Conversion(
            abi=facts.abi,
            precision=case.precision,
            place=case.place,
            flags=case.flags,
            calibration=self._calibration(case, files),
            max_memory=max_memory,
            inputs=self._usual_inputs(case, files) if converter.fixes_shapes else (),
        )
        check_output(files, build, converter)
        key = ("artifact", self._converter_spec(case), files, conversion)
        made = self._once(key, lambda: converted(files, conversion, converter))
        return self._once(
            ("vetted", made, case.build_spec, conversion),
            lambda: build.completed(vetted(made, build.build, conversion)),
        )

    def worker(self, case: Case, device: Device, facts: DeviceFacts) -> Worker:
        adapter = self.runtime_on(case, device, facts)
        key = ("worker", case.build_spec, device.name, case.place)
        return self._once(key, lambda: adapter.worker_for(case.place, device, facts))

    def begin_agent(self, abi: str) -> None:
        """Have the agent and its C library compiled meanwhile. Whoever stages it waits for that."""
        self._begun(("agent", abi), lambda: agent_program(abi))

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

    def _converter_spec(self, case: Case) -> str:
        return case.converter_spec or self.runtime(case).converter or case.build_spec

    def _usual_inputs(self, case: Case, files: Source) -> tuple[Input, ...]:
        if is_converted(files.format):
            return ()
        import numpy as np

        tensors = self.workload(case).samples[0].inputs
        arrays = {name: np.load(path, mmap_mode="r") for name, path in tensors.items()}
        return tuple(Input(name=n, dtype=it.dtype.name, shape=it.shape) for n, it in arrays.items())

    def _calibration(self, case: Case, files: Source) -> tuple[dict[str, Path], ...]:
        if case.precision != Precision.INT8 or is_converted(files.format):
            return ()
        typical = self._once(
            ("calibration", case.model, files, case.shapes),
            lambda: workload(case.model, files, shapes=case.shapes, seed=_CALIBRATION_SEED),
        )
        return tuple(sample.inputs for sample in typical.samples)

    def _once(self, key: object, make: Callable[[], T]) -> T:
        return unless_cancelled(self._begun(key, make), self._cancel)

    def _begun(self, key: object, make: Callable[[], T]) -> Future[T]:
        name = digest_of(key)
        with self._lock:
            if name not in self._made:
                self._made[name] = in_background(make)
            return self._made[name]
