"""Takes a case's fingerprint: the host's parts as it is prepared, the device's once it has run."""

from collections.abc import Collection, Mapping, Sequence
from functools import cache
from pathlib import Path
from weakref import WeakKeyDictionary

from harness.agent.prepared import Prepared, PreparedModel
from harness.agent.worker import Worker
from harness.core.build import Artifact
from harness.core.case import Case
from harness.core.digest import digest_of, file_digest, tree_files
from harness.core.fingerprint import DeviceState, Digests, Fingerprint, brief
from harness.core.model import Model
from harness.core.observation import Observation
from harness.core.result import Provenance
from harness.core.scenario import Scenario
from harness.core.secrets import conceal, is_secret, reveal, salted
from harness.devices.connection import Connection

COMPANIONS = "the files beside it"
UNIT_AND_ENTRY = ("the unit", "its env", "its launcher", "its python")
SAMPLE_COUNT = "their number"

# The code that loads a runtime and judges it. Its content is the version of the checks, so nobody
# has to remember to raise a number.
_CHECKS = ("agent", "analysis", "scheduler/observe", "core/tolerance.py")
_NO_CHECKS = {"diagnosis", "matrix", "statistics"}
# A model's name does not matter, and its files are in the other parts by content.
_NOT_BY_CONTENT = {"name", "description", "exports", "samples", "labels", "shapes"}

_identities: WeakKeyDictionary[Connection, Digests] = WeakKeyDictionary()


def fingerprint_of(case: Case, known: Provenance, prepared: Prepared | None) -> Fingerprint | None:
    """The parts that the host knows. None if the case ended before its device was known."""
    if not (known.build and known.facts):
        return None
    worker = prepared.worker if prepared else None
    home = _home(worker) if worker else None
    return Fingerprint(
        build={
            "its own files": brief(known.build.sha256),
            **({"its worker": _worker_digest(worker, home)} if worker else {}),
        },
        artifact={
            **(artifact_digests(known.artifact) if known.artifact else {}),
            **({"its source": brief(known.source.sha256)} if known.source else {}),
            **({"its converter": brief(known.converter.sha256)} if known.converter else {}),
            "its precision and flags": _of((case.precision, case.flags)),
        },
        device={"its name": case.device},
        settings={
            "the threads": str(case.threads),
            "the place": _of((case.place, prepared and prepared.place)),
            "the seed": str(case.seed),
            "the tolerances": _rules_digest(case.model),
            "the version of the checks": _checks_digest(),
        },
        workload=_workload_digests(prepared) if prepared else {},
        scenario={
            "its lanes, pacing, faults or checks": scenario_digest(case.scenario),
            "the compiled cache": _cache_digest(prepared.case if prepared else case),
        },
        home=home and conceal(home),
    )


def artifact_digests(artifact: Artifact) -> Digests:
    beside = sorted(map(file_digest, artifact.companions))
    return {"its file": brief(artifact.sha256), **({COMPANIONS: _of(beside)} if beside else {})}


def scenario_digest(scenario: Scenario) -> str:
    """The same for two scenarios that do the same, for however long."""
    incidental = {"name", "description", "duration", "share", "models"}
    return _of((_by_content(scenario.model_dump(exclude=incidental)), len(scenario.models)))


def state_after(connection: Connection, observations: Sequence[Observation]) -> DeviceState:
    """The device, with every file that the workers of one case loaded there."""
    if connection not in _identities:
        _identities[connection] = _identity(connection)
    if not observations or any(each.loaded is None for each in observations):
        return DeviceState(identity=_identities[connection], files=None)
    paths = {conceal(path) for each in observations for path in each.loaded or ()}
    # What such a file holds now is not what ran.
    changed = {conceal(path): None for each in observations for path in each.changed}
    return DeviceState(identity=_identities[connection], files=_files(connection, paths) | changed)


def state_now(connection: Connection, paths: Collection[str]) -> DeviceState:
    """The device, asked anew, with these of its files. It needs no lease."""
    identity = _identities[connection] = _identity(connection)
    return DeviceState(identity=identity, files=_files(connection, paths))


def _files(connection: Connection, paths: Collection[str]) -> dict[str, str | None]:
    """A path may hold a variable's value, which no record may show."""
    real = {path: reveal(path) for path in paths}
    found = connection.digests(real.values()) if real else {}
    return {path: (digest := found[name]) and brief(digest) for path, name in real.items()}


def _identity(connection: Connection) -> Digests:
    device, identity = connection.device, connection.identity()
    return {
        "the unit": brief(identity.unit),
        "its OS build": brief(identity.os),
        "its system libraries": brief(identity.libraries),
        "its drivers": brief(identity.drivers),
        "the variables that a worker inherits": brief(identity.variables),
        "its env": _of({name: salted(value) for name, value in device.env.items()}),
        "its launcher": _of(device.launcher),
        "its python": _of(device.python),
    }


def _home(worker: Worker) -> str | None:
    """Where a build lies that is started in place, among files of its own that nobody pushed."""
    own = {str(path) for path in worker.files.values()}
    return next((str(Path(word).parent) for word in worker.argv if word in own), None)


def _worker_digest(worker: Worker, home: str | None) -> str:
    argv = [word.replace(f"{home}/", "{home}/", 1) if home else word for word in worker.argv]
    env = {name: salted(it) if is_secret(name, it) else it for name, it in worker.env.items()}
    return _of(({name: file_digest(path) for name, path in worker.files.items()}, argv, env))


def _workload_digests(prepared: Prepared) -> Digests:
    found = {
        "its samples, goldens or labels": _samples_digest(prepared.model),
        SAMPLE_COUNT: str(sum(len(each.workload.samples) for each in prepared.models)),
    }
    if prepared.beside:
        files = [(artifact_digests(it.artifact), _samples_digest(it)) for it in prepared.beside]
        rules = list(map(_rules_digest, prepared.case.beside))
        found["the models beside it"] = _of((files, rules))
    return found


def _samples_digest(model: PreparedModel) -> str:
    workload = model.workload
    fed = workload.model_dump(exclude={"warnings", "golden_source", "taken_by", "labelled"})
    return _of((_by_content(fed), workload.labelled and workload.labelled.sha256))


def _rules_digest(model: Model) -> str:
    return _of(_by_content(model.model_dump(exclude=_NOT_BY_CONTENT)))


def _cache_digest(case: Case) -> str:
    return _of(case.cache and _by_content(case.cache.model_dump(exclude={"keep"})))


def _by_content(value: object) -> object:
    """Plain data, with each file's digest in place of its path."""
    if isinstance(value, Path):
        return file_digest(value) if value.is_file() else None
    if isinstance(value, float) and value.is_integer():  # a default of 10 is read back as 10.0
        return int(value)
    if isinstance(value, Mapping):
        return {key: _by_content(each) for key, each in value.items()}
    return list(map(_by_content, value)) if isinstance(value, list | tuple) else value


@cache
def _checks_digest() -> str:
    root = Path(__file__).parents[1]
    files = [path for name in _CHECKS for path in tree_files(root / name) or [root / name]]
    names = {path.relative_to(root): path for path in files}
    return _of({str(n): file_digest(it) for n, it in names.items() if not _NO_CHECKS & {*n.parts}})


def _of(data: object) -> str:
    return brief(digest_of(data))
