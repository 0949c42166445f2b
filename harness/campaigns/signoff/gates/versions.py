"""The converter that made the artifact has the runtime's version."""

from collections.abc import Iterator

from harness.campaigns.signoff.review import Assessment, Review
from harness.config.policy import Strictness
from harness.core.result import Result
from harness.core.signoff import GateState
from harness.core.versions import same_version


def versions(review: Review) -> Iterator[Assessment]:
    required = review.gates.versions == Strictness.REQUIRE
    if not (result := review.any_result):
        yield Assessment(GateState.UNPROVEN, "no case has run this artifact")
    elif compared := _compare(result):
        same, message = compared
        differs = GateState.FAILED if required else GateState.WARNING
        yield Assessment(GateState.MET if same else differs, message)
    else:
        state = GateState.UNPROVEN if required else GateState.NOT_APPLICABLE
        yield Assessment(state, "the file names no converter version")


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
