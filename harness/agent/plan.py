"""A case as the agent reads it (program/plan.h), with the files that it names on the device."""

from dataclasses import dataclass
from shlex import quote

from harness.agent.driver_faults import driver_environment
from harness.agent.prepared import Prepared, PreparedModel
from harness.agent.tensors import pack
from harness.core.build import Capability
from harness.core.compiled import CACHE_FILE
from harness.core.scenario import FILE_FAULTS, Predictor
from harness.devices.connection import Connection

SECOND = 1_000_000_000
_TICKS = 100  # however long the case, so that its events take the same room
_SHORTEST_TICK = 0.05
_FIRST_CALL_PATIENCE = {False: 6, True: 60}  # times the scenario's, by whether it is emulated


@dataclass(frozen=True)
class Plan:
    content: bytes
    preparation: str  # shell commands that make the case's own files, if it has any


def stage_plan(connection: Connection, prepared: Prepared, remote: str) -> Plan:
    """Put the case's files on the device, and plan a case in the folder `remote`."""
    scenario, facts = prepared.case.scenario, connection.facts
    tensor_files, index = pack([each.workload for each in prepared.models])
    tensors = connection.stage(tensor_files)
    program = connection.stage(prepared.worker.files)
    shelves = [_stage_model(connection, each) for each in prepared.models]

    lanes = max(scenario.lanes, len(prepared.models))
    threaded = (
        Capability.THREAD_LANES in prepared.build.capabilities
        or scenario.predictor != Predictor.OWN
    )
    processes = min(scenario.processes, lanes) if threaded else lanes

    entries: list[tuple[str, object]] = []
    copies: dict[str, str] = {}  # a folder of the case's, and the staged one that it copies
    if faulted := bool(FILE_FAULTS.intersection(scenario.faults)):
        copies[f"{remote}/model"] = shelves[0]
        entries.append(("faulted_model", f"{remote}/model/{prepared.model.artifact.path.name}"))
    counts = [len(each.workload.samples) for each in prepared.models]
    for lane in range(lanes):
        which = lane % len(prepared.models)
        folder = f"{remote}/model" if faulted and not which else shelves[which]
        if scenario.private_copy:
            folder = f"{remote}/model-{lane}"
            copies[folder] = shelves[which]
        model = f"{folder}/{prepared.models[which].artifact.path.name}"
        entries.append(
            ("lane", f"{lane % processes} {sum(counts[:which])} {counts[which]} {model}")
        )
    commands = [
        "mkdir -p {1} && cp -rf {0}/. {1} && chmod -R u+w {1}".format(quote(shelf), quote(copy))
        for copy, shelf in copies.items()
    ]
    if faulted:
        sound = f"{shelves[0]}/{prepared.model.artifact.path.name}"
        commands.append(f"cp -f {quote(sound)} {quote(remote)}/sound-model")

    options: dict[str, object] = {"place": prepared.case.place}
    if prepared.case.cache:
        options["cache"] = f"{remote}/{CACHE_FILE}"
        # Android tells its SoC's name to apps, which pass it on.
        if soc := prepared.case.cache.soc or (facts.android and facts.soc):
            options["soc"] = soc
        if prepared.case.cache.file:
            # A link, since a worker that refuses the file renames its own into that place.
            staged = f"{connection.stage({CACHE_FILE: prepared.case.cache.file})}/{CACHE_FILE}"
            commands.append(f"ln -sf {quote(staged)} {quote(f'{remote}/{CACHE_FILE}')}")
            entries.append(("cache_bytes", prepared.case.cache.file.stat().st_size))

    for entry in index.entries:
        place = (entry.input_offset, entry.input_count, entry.golden_offset, len(entry.tolerances))
        entries.append(("sample", " ".join(map(repr, (*place, *entry.tolerances)))))
    command = [*connection.device.launcher, *prepared.worker.argv]
    environment = [f"{name}={value}" for name, value in prepared.worker.env.items()]
    for key, words in {
        "command": [word.replace("{dir}", program) for word in command],
        "environment": [word.replace("{dir}", program) for word in environment],
        "driver_environment": driver_environment(connection, scenario.faults, remote),
        "cpus": scenario.cpus,
        "faults": scenario.faults,
        "needs": sorted(scenario.needs),
        "thread_counts": scenario.thread_counts or [prepared.case.threads],
    }.items():
        entries += [(key, word) for word in words]
    options |= scenario.options
    entries += {
        "inputs": f"{tensors}/inputs",
        "goldens": f"{tensors}/goldens",
        "options": "\t".join(f"{name}={value}" for name, value in options.items()),
        "processes": processes,
        **_numbers(prepared, emulated=facts.emulated or connection.device.emulated),
    }.items()
    content = "".join(f"{key}={value}\0" for key, value in entries)
    return Plan(content.encode(errors="surrogateescape"), " && ".join(commands))


def _stage_model(connection: Connection, model: PreparedModel) -> str:
    return connection.stage(
        {path.name: path for path in (model.artifact.path, *model.artifact.companions)}
    )


def _numbers(prepared: Prepared, *, emulated: bool) -> dict[str, int]:
    scenario = prepared.case.scenario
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
        "memory_cap": scenario.memory_cap_mb << 20,
        "keep_outputs": True,
        "report_usage": bool(scenario.trend_checks),
        "consult": bool(scenario.trend_checks),
    }
    return {name: min(int(value), 2**61) for name, value in numbers.items()}
