"""Compiled caches: making one for a chip, and proving one on a device."""

import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.campaigns.session import Session, Settings, open_session
from harness.campaigns.target import Target
from harness.core.build import Artifact, Place
from harness.core.case import Case
from harness.core.compiled import CACHE_FILE, HOST, OWN, CacheUse, Chip
from harness.core.device import DeviceFacts
from harness.core.digest import file_digest
from harness.core.errors import NotApplicableError, UsageError, unknown_name
from harness.core.files import writing
from harness.core.made import is_replaceable, remember
from harness.core.record import Record
from harness.core.result import Result, Status
from harness.core.scenario import CACHED, Scenario
from harness.core.toolchain import TARGETS
from harness.formats import Role, format_by_suffix


@dataclass(frozen=True, kw_only=True)
class CacheRequest:
    """What `harness cache build` is asked for, beside its target."""

    output: Path
    on: str | None = None  # the device that makes it; None: the host if it can, else the target
    soc: str | None = None
    abi: str | None = None
    max_memory: int | None = None


def build_cache(target: Target, settings: Settings, request: CacheRequest) -> str | Record:
    """A sentence on what the host made, or the run in which a device made it."""
    if request.output.is_dir() or not request.output.absolute().parent.is_dir():
        raise UsageError(f"--output: cannot write {request.output}. Name a file in a folder.")
    if (named := format_by_suffix(request.output)) and named.role != Role.CACHE:
        raise UsageError(f"--output: {request.output} is where the model goes. End it in .hcc.")
    if request.abi and request.abi not in TARGETS:
        raise unknown_name("ABI", request.abi, TARGETS)
    with open_session("cache", settings) as session:
        case, *others = target.cases(session, CACHED)
        if others:
            raise UsageError("a cache is for one chip, so name one --device.")
        session.preparer.check(case)
        facts = (
            DeviceFacts(abi=request.abi) if request.abi else session.scheduler.facts(case.device)
        )
        chip = Chip.of(facts, request.soc)
        try:
            artifact = session.preparer.artifact(case, facts, request.max_memory)
            _require_room(artifact, request.output)
            if request.on or case.place != Place.CPU:
                return _build_on_a_device(session, case, chip, request)
            made = session.preparer.packed(case, artifact, chip, request.max_memory)
        except NotApplicableError as error:
            raise UsageError(f"{error}.") from None
        return _deliver(made, artifact, chip, request.output)


def verify_cache(target: Target, settings: Settings, *, soc: str | None = None) -> Record:
    """`target.cache` is the file; with none, the host makes one for each device."""
    with open_session("cache", settings) as session:
        cases = target.but(cache=target.cache or HOST).cases(session, CACHED)
        session.execute([c.but(cache=c.cache and c.cache.but(soc=soc)) for c in cases])
        return session.finish()


def execute_with_caches(
    session: Session,
    cases: Sequence[Case],
    budget: float | None = None,
    making: Scenario = CACHED,
) -> list[Result]:
    """Run the cases, after those in which devices make the caches that they are to use."""
    makers = {maker.id: maker for case in cases if (maker := _maker(case, making))}
    if not makers:
        return session.execute(cases, budget=budget)
    for case in cases:
        session.preparer.check(case)
    began = time.monotonic()
    made = session.execute(list(makers.values()), budget=budget)
    files = {name: _kept(it, session.run.folder) for name, it in zip(makers, made, strict=True)}

    def supplied(case: Case) -> Case:
        maker = _maker(case, making)
        return (
            case.but(cache=case.cache.but(file=files[maker.id])) if case.cache and maker else case
        )

    rest = [supplied(case) for case in cases if case.id not in makers]
    return made + session.execute(rest, budget=budget and budget - (time.monotonic() - began))


def _maker(case: Case, making: Scenario) -> Case | None:
    if not case.cache or case.cache.file or case.cache.origin in (OWN, HOST):
        return None
    cache = CacheUse(origin=OWN, keep=True)
    return case.but(device=case.cache.origin, cache=cache, scenario=making, beside=(), expect=None)


def _kept(result: Result, folder: Path) -> Path | None:
    path = folder / result.case.folder / CACHE_FILE
    return path if result.status in (Status.PASS, Status.XPASS) and path.is_file() else None


def _build_on_a_device(session: Session, case: Case, chip: Chip, request: CacheRequest) -> Record:
    if request.max_memory:
        raise UsageError("--max-memory limits the host, but a device makes this cache.")
    device = session.select([request.on])[0] if request.on else case.device
    if (abi := session.scheduler.facts(device).abi) != chip.abi:
        raise UsageError(
            f"{device} is {abi}, so it cannot make a cache for {chip.abi}. Name a device of the "
            "target's kind with --on."
        )
    cache = CacheUse(origin=OWN, soc=chip.soc, keep=True)
    (result,) = session.execute([case.but(device=device, cache=cache)])
    made = _kept(result, session.run.folder)
    if made and result.artifact:
        record = session.finish(_deliver(made, result.artifact, chip, request.output))
    else:
        record = session.finish(f"{request.output} was not written.")
    return record


def _require_room(artifact: Artifact, output: Path) -> None:
    """Of what the user did not name, only the harness's own files are replaced."""
    model = output.with_suffix(artifact.path.suffix)
    is_same = model.is_file() and file_digest(model) == artifact.sha256
    if not (is_same or is_replaceable(model)):
        raise UsageError(
            f"{model} is another model, and the one that belongs to {output} would replace it. "
            "Choose another --output."
        )
    if output == Path(CACHE_FILE) and not is_replaceable(output):
        raise UsageError(f"{output} is in the way. Move it, or choose another --output.")


def _deliver(cache: Path, artifact: Artifact, chip: Chip, output: Path) -> str:
    """A cache is good for one converted file only, so that goes beside it."""
    model = output.with_suffix(artifact.path.suffix)
    for source, path in ((cache, output), (artifact.path, model)):
        if not (path.is_file() and file_digest(path) == file_digest(source)):
            with writing(path):
                shutil.copyfile(source, path)
            remember(path)
    return f"{output} is the cache of {model}, for {chip.soc or 'an unnamed SoC'} ({chip.abi})."
