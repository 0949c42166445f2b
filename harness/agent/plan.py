"""A case as the agent reads it (program/plan.h), with the files that it names on the device."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from math import ceil
from pathlib import Path
from shlex import quote
from tempfile import TemporaryDirectory

from harness.agent import guarding, tensors
from harness.agent.driver_faults import driver_environment
from harness.agent.prepared import Prepared
from harness.core import secrets
from harness.core.build import Artifact, Capability
from harness.core.compiled import CACHE_FILE
from harness.core.device import Device, Transport
from harness.core.scenario import FILE_FAULTS, Predictor
from harness.core.toolchain import compile_program
from harness.devices.connection import Connection

WORK = "work"
"""In the case's folder: the workers' working and temporary folder."""

SECOND = 1_000_000_000
_SOURCES = Path(__file__).with_name("program")
_TICKS = 100  # however long the case, so that its events take the same room
_SHORTEST_TICK = 0.05
_FIRST_CALL_PATIENCE = {False: 6, True: 60}  # times the scenario's, by whether it is emulated
# Of the available memory, by whether it is a phone: Android kills apps long before that runs out.
_MEMORY_PERCENT = {False: 75, True: 50}


@dataclass
class AgentPlan:
    agent: str = ""  # its path on the device
    entries: list[tuple[str, object]] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)  # they make the case's own files
    env: dict[str, str] = field(default_factory=dict)  # for the agent; no file may hold it

    @property
    def content(self) -> bytes:
        text = "".join(f"{key}={value}\0" for key, value in self.entries)
        return text.encode(errors="surrogateescape")

    def add(self, **lists: Iterable[object]) -> None:
        self.entries += [(key, word) for key, words in lists.items() for word in words]

    def stage(self, connection: Connection, files: Mapping[str, Path]) -> str:
        """What a worker loads from a staged folder is known already, so the agent leaves it out."""
        folder = connection.stage(files)
        self.add(own_folders=[folder])
        return folder


def agent_program(abi: str) -> Path:
    return compile_program("agent", abi, sorted(_SOURCES.glob("*.c")))


def stage_plan(connection: Connection, prepared: Prepared, remote: str) -> AgentPlan:
    """Put the case's files on the device, and plan a case in the folder `remote`."""
    plan, scenario = AgentPlan(), prepared.case.scenario
    plan.agent = f"{plan.stage(connection, {'agent': agent_program(connection.facts.abi)})}/agent"
    _add_samples(plan, connection, prepared, remote)
    _add_worker(plan, connection, prepared, remote)
    _add_lanes(plan, connection, prepared, remote)
    _add_options(plan, connection, prepared, remote)
    stage = partial(plan.stage, connection)
    plan.add(
        driver_environment=driver_environment(connection.facts, scenario.faults, remote, stage),
        own_folders=[remote],
        cpus=scenario.cpus,
        faults=scenario.faults,
        needs=sorted(scenario.needs),
        thread_counts=scenario.thread_counts or [prepared.case.threads],
    )
    plan.entries += _numbers(connection, prepared).items()
    return plan


def _add_samples(plan: AgentPlan, connection: Connection, prepared: Prepared, remote: str) -> None:
    workloads, arithmetic = [each.workload for each in prepared.models], prepared.place.precision
    if prepared.model.workload.transient:
        with TemporaryDirectory() as scratch:
            shelf, index = remote, tensors.pack(workloads, arithmetic, Path(scratch))
            for name in tensors.FILES:
                connection.write(f"{remote}/{name}", Path(scratch, name).read_bytes())
    else:
        folder, index = tensors.cached_pack(workloads, arithmetic)
        shelf = plan.stage(connection, {name: folder / name for name in tensors.FILES})
    paths = {name: f"{shelf}/{name}" for name in tensors.FILES}
    if (share := prepared.case.scenario.new_shapes) and index.new_shapes:
        staged, paths["inputs"] = paths["inputs"], f"{remote}/inputs"  # the agent writes to it
        plan.commands.append(f"cat {quote(staged)} >{quote(paths['inputs'])}")
        plan.entries += [*index.new_shapes, ("new_shape_percent", ceil(100 * share))]
    plan.entries += paths.items()
    for each in index.samples:
        shape = 0 if prepared.case.scenario.vary_shapes else each.shape  # one predictor takes all
        place = f"{each.input_offset} {each.input_count} {each.golden_offset} {each.golden_count}"
        plan.entries.append(("sample", f"{place} {shape}"))


def _add_worker(plan: AgentPlan, connection: Connection, prepared: Prepared, remote: str) -> None:
    worker, device = prepared.worker, connection.device
    folder = plan.stage(connection, worker.files)
    command = [word.replace("{dir}", folder) for word in (*device.launcher, *worker.argv)]
    env = {name: text.replace("{dir}", folder) for name, text in worker.env.items()}
    if "TMPDIR" not in device.env:
        env.setdefault("TMPDIR", f"{remote}/{WORK}")
    if prepared.case.scenario.guard and (guard := guarding.preloaded(worker, connection.facts)):
        ours = f"{plan.stage(connection, {guard.name: guard})}/{guard.name}"
        plan.entries.append(("preload", ours))
    carriers = {name: f"HARNESS_VALUE_{number}" for number, name in enumerate(env)}
    plan.env = {carriers[name]: text for name, text in env.items()}
    secrets.register(worker.env)
    plan.add(
        command=command,
        programs=[*command, *worker.runs],
        environment=env,
        secrets=[*(carriers[name] for name in _secret(worker.env)), *_secret_on(device)],
    )


def _secret(env: Mapping[str, str]) -> list[str]:
    return [name for name, value in env.items() if secrets.is_secret(name, value)]


def _secret_on(device: Device) -> list[str]:
    """The variables that the agent gets from the device, and must keep out of its files."""
    inherited = os.environ if device.transport == Transport.LOCAL else {}
    hidden = [name for name, value in inherited.items() if secrets.redact(value) == secrets.MASK]
    return [*_secret(device.env), *hidden]


def _add_lanes(plan: AgentPlan, connection: Connection, prepared: Prepared, remote: str) -> None:
    scenario, models = prepared.case.scenario, prepared.models
    shelves = [plan.stage(connection, _files(each.artifact)) for each in models]
    names = [each.artifact.path.name for each in models]
    counts = [len(each.workload.samples) for each in models]
    lanes = max(scenario.lanes, len(models))
    threaded = Capability.THREAD_LANES in prepared.build.capabilities
    apart = not threaded and scenario.predictor == Predictor.OWN
    processes = lanes if apart else min(scenario.processes, lanes)
    plan.entries.append(("processes", processes))

    copies: dict[str, str] = {}  # a folder of the case's, and the staged one that it copies
    if faulted := bool(FILE_FAULTS.intersection(scenario.faults)):
        copies[f"{remote}/models/faulted"] = shelves[0]
        plan.entries.append(("faulted_model", f"{remote}/models/faulted/{names[0]}"))
        sound = f"{shelves[0]}/{names[0]}"
        plan.commands.append(f"cp -f {quote(sound)} {quote(remote)}/sound-model")
    for lane in range(lanes):
        which = lane % len(models)
        folder = f"{remote}/models/faulted" if faulted and not which else shelves[which]
        if scenario.private_copy:
            folder = f"{remote}/models/{lane}"
            copies[folder] = shelves[which]
        samples = f"{sum(counts[:which])} {counts[which]}"
        plan.entries.append(("lane", f"{lane % processes} {samples} {folder}/{names[which]}"))
    plan.commands += [
        "mkdir -p {1} && cp -rf {0}/. {1} && chmod -R u+w {1}".format(quote(shelf), quote(copy))
        for copy, shelf in copies.items()
    ]


def _files(artifact: Artifact) -> dict[str, Path]:
    return {path.name: path for path in (artifact.path, *artifact.companions)}


def _add_options(plan: AgentPlan, connection: Connection, prepared: Prepared, remote: str) -> None:
    case, facts = prepared.case, connection.facts
    options: dict[str, object] = {"place": case.place}
    if case.cache:
        options["cache"] = ours = f"{remote}/{WORK}/{CACHE_FILE}"
        # Android tells its SoC's name to apps, which pass it on.
        if soc := case.cache.soc or (facts.android and facts.soc):
            options["soc"] = soc
        if case.cache.file:
            # A link, since a worker that refuses the file renames its own into that place.
            staged = f"{plan.stage(connection, {CACHE_FILE: case.cache.file})}/{CACHE_FILE}"
            plan.commands.append(f"mkdir -p {quote(remote)}/{WORK}")
            plan.commands.append(f"ln -sf {quote(staged)} {quote(ours)}")
            plan.entries.append(("cache_bytes", case.cache.file.stat().st_size))
    options |= (prepared.without_arena if case.scenario.guard else {}) | case.scenario.options
    plan.entries.append(("options", "\t".join(f"{key}={value}" for key, value in options.items())))


def _numbers(connection: Connection, prepared: Prepared) -> dict[str, int]:
    scenario, facts = prepared.case.scenario, connection.facts
    emulated = facts.emulated or connection.device.emulated
    tick = max(scenario.duration / _TICKS, _SHORTEST_TICK) if scenario.duration else 1
    numbers = {
        "predictor": list(Predictor).index(scenario.predictor),
        "seed": prepared.case.seed % 2**32,
        "duration": scenario.duration * SECOND,
        "tick": tick * SECOND,
        "patience": scenario.patience * SECOND,
        "first_patience": scenario.patience * _FIRST_CALL_PATIENCE[emulated] * SECOND,
        "reload_every": scenario.reload_every,
        "restart_every": scenario.restart_every,
        "resident_lanes": scenario.resident_lanes,
        "every_sample": scenario.every_sample or not scenario.duration,
        "arrival_gap": max(SECOND / scenario.rate, 1) if scenario.rate else 0,
        "warmup": scenario.warmup,
        "ramp_steps": scenario.ramp,
        "spare_cpus": scenario.spare_cpus,
        "memory_cap": scenario.memory_cap_mb << 20,
        "memory_percent": _MEMORY_PERCENT[facts.android],
        "guard": scenario.guard,
        "stack": (scenario.stack_kb or 0) << 10,
        "together": scenario.together,
        "disturb": scenario.disturb,
        "rests": scenario.rests,
        "consult": bool(scenario.trend_checks),
    }
    return {name: min(int(value), 2**61) for name, value in numbers.items()}
