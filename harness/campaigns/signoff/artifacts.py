"""The gates on the file that ships: its size, and the converter that made it."""

from collections.abc import Iterator

from harness.campaigns.signoff.evidence import Assessment, Dossier
from harness.config.policy import Strictness
from harness.core.figures import size
from harness.core.result import Result
from harness.core.signoff import Gate, GateState
from harness.core.versions import same_version

_UNSEEN = "no case has run this artifact"


def model_size(dossier: Dossier) -> Iterator[Assessment]:
    if not (limit := dossier.subject.gates.model_size):
        return
    if sizes := [result.artifact.size for result in dossier.results if result.artifact]:
        standing = GateState.MET if max(sizes) <= limit else GateState.FAILED
        message = f"{size(max(sizes))}, and the limit is {size(limit)}"
        yield dossier.says(Gate.MODEL_SIZE, standing, message)
    else:
        yield dossier.says(Gate.MODEL_SIZE, GateState.UNPROVEN, _UNSEEN, [dossier.subject.base])


def versions(dossier: Dossier) -> Iterator[Assessment]:
    required = dossier.subject.gates.versions == Strictness.REQUIRE
    result = next((each for each in dossier.results if each.artifact), None)
    if result is None:
        yield dossier.says(Gate.VERSIONS, GateState.UNPROVEN, _UNSEEN, [dossier.subject.base])
    elif compared := _compare(result):
        same, message = compared
        differs = GateState.FAILED if required else GateState.WARNING
        yield dossier.says(Gate.VERSIONS, GateState.MET if same else differs, message)
    else:
        standing = GateState.UNPROVEN if required else GateState.NOT_APPLICABLE
        yield dossier.says(Gate.VERSIONS, standing, "the file names no converter version")


def _compare(result: Result) -> tuple[bool, str] | None:
    build, converter = result.build, result.converter
    assert build and result.artifact
    # Two commits of one runtime may stamp the same number, so the builds themselves decide.
    if converter and converter.runtime == build.runtime and converter.sha256 != build.sha256:
        return False, f"converter {converter.spec}, runtime {build.spec}"
    if stamp := result.artifact.converter_version:
        names = (build.version, build.spec.partition("@")[2])
        same = any(same_version(stamp, name) for name in names)
        return same, f"converter {stamp}, runtime {build.version}"
    return None
