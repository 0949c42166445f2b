"""Compiled caches: making one for a chip, and proving one on a device."""

import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.campaigns.conduct import Conductor, Settings, conduct
from harness.campaigns.target import Target
from harness.core.build import Artifact, Place
from harness.core.case import Case
from harness.core.compiled import CACHE_FILE, HOST, OWN, CacheUse, Chip
from harness.core.device import DeviceFacts
from harness.core.digest import file_digest
from harness.core.errors import NotApplicableError, UsageError, unknown_name
from harness.core.files import writing
from harness.core.result import Result, Status
from harness.core.run import Record
from harness.core.scenario import CACHED, Scenario
from harness.core.toolchain import TARGETS
from harness.report.write import write_report


@dataclass(frozen=True, kw_only=True)
class Order:
    """What `harness cache build` is asked for, beside its target."""

    output: Path
    on: str | None = None  # the device that makes it; None: the host if it can, else the target
    soc: str | None = None
    abi: str | None = None
    max_memory: int | None = None


def build_cache(target: Target, settings: Settings, order: Order) -> str | Record:
    """A sentence on what the host made, or the run in which a device made it."""
    if order.output.is_dir() or not order.output.absolute().parent.is_dir():
        raise UsageError(f"--output: cannot write {order.output}. Name a file in a folder.")
    if order.output.suffix == ".nb":
        raise UsageError(f"--output: {order.output} is where the model goes. End it in .hcc.")
    if order.abi and order.abi not in TARGETS:
        raise unknown_name("ABI", order.abi, TARGETS)
    with conduct("cache", settings) as conductor:
        case, *others = target.cases(conductor, [CACHED])
        if others:
            raise UsageError("a cache is for one chip, so name one --device.")
        conductor.workbench.check(case)
        facts = DeviceFacts(abi=order.abi) if order.abi else conductor.facts(case.device)
        chip = Chip.of(facts, order.soc)
        try:
            artifact = conductor.workbench.artifact(case, facts, order.max_memory)
            _require_room(artifact, order.output)
            if order.on or case.place != Place.CPU:
                return _build_on_a_device(conductor, case, chip, order)
            made = conductor.workbench.packed(case, artifact, chip, order.max_memory)
        except NotApplicableError as error:
            raise UsageError(f"{error}.") from None
        return _deliver(made, artifact.path, chip, order.output)


def verify_cache(target: Target, settings: Settings, *, soc: str | None = None) -> Record:
    """`target.cache` is the file; with none, the host makes one for each device."""
    with conduct("cache", settings) as conductor:
        cases = target.but(cache=target.cache or HOST).cases(conductor, [CACHED])
        conductor.execute([c.but(cache=c.cache and c.cache.but(soc=soc)) for c in cases])
        record = conductor.finish()
        write_report(record)
    return record


def execute_with_caches(
    conductor: Conductor,
    cases: Sequence[Case],
    budget: float | None = None,
    making: Scenario = CACHED,
) -> list[Result]:
    """Run the cases, after those in which devices make the caches that they are to use."""
    makers = {maker.id: maker for case in cases if (maker := _maker(case, making))}
    if not makers:
        return conductor.execute(cases, budget=budget)
    for case in cases:
        conductor.workbench.check(case)
    began = time.monotonic()
    made = conductor.execute(list(makers.values()), budget=budget)
    files = {name: _kept(it, conductor.run.folder) for name, it in zip(makers, made, strict=True)}

    def supplied(case: Case) -> Case:
        maker = _maker(case, making)
        return (
            case.but(cache=case.cache.but(file=files[maker.id])) if case.cache and maker else case
        )

    rest = [supplied(case) for case in cases if case.id not in makers]
    return made + conductor.execute(rest, budget=budget and budget - (time.monotonic() - began))


def _maker(case: Case, making: Scenario) -> Case | None:
    if not case.cache or case.cache.file or case.cache.origin in (OWN, HOST):
        return None
    cache = CacheUse(origin=OWN, keep=True)
    return case.but(device=case.cache.origin, cache=cache, scenario=making, beside=(), expect=None)


def _kept(result: Result, folder: Path) -> Path | None:
    path = folder / result.case.folder / CACHE_FILE
    return path if result.status in (Status.PASS, Status.XPASS) and path.is_file() else None


def _build_on_a_device(conductor: Conductor, case: Case, chip: Chip, order: Order) -> Record:
    if order.max_memory:
        raise UsageError("--max-memory limits the host, but a device makes this cache.")
    device = conductor.select([order.on])[0] if order.on else case.device
    if (abi := conductor.facts(device).abi) != chip.abi:
        raise UsageError(
            f"{device} is {abi}, so it cannot make a cache for {chip.abi}. Name a device of the "
            "target's kind with --on."
        )
    cache = CacheUse(origin=OWN, soc=chip.soc, keep=True)
    (result,) = conductor.execute([case.but(device=device, cache=cache)])
    made = _kept(result, conductor.run.folder)
    if made and result.artifact:
        record = conductor.finish(_deliver(made, result.artifact.path, chip, order.output))
    else:
        record = conductor.finish(f"{order.output} was not written.")
    write_report(record)
    return record


def _require_room(artifact: Artifact, output: Path) -> None:
    """A cache and its model replace an earlier such pair, but no model that stands alone."""
    model = output.with_suffix(".nb")
    if model.is_file() and not output.exists() and file_digest(model) != artifact.sha256:
        raise UsageError(
            f"{model} is another model, and the one that belongs to {output} would replace it. "
            "Choose another --output."
        )


def _deliver(cache: Path, artifact: Path, chip: Chip, output: Path) -> str:
    """A cache is good for one converted file only, so that goes beside it."""
    model = output.with_suffix(".nb")
    for source, path in ((cache, output), (artifact, model)):
        if not (path.exists() and path.samefile(source)):
            with writing(path):
                shutil.copyfile(source, path)
    return f"{output} is the cache of {model}, for {chip.soc or 'an unnamed SoC'} ({chip.abi})."
