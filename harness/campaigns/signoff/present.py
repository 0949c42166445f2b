"""How things stand now, on the host and on the devices: what stored results are held against."""

from collections.abc import Collection
from contextlib import suppress

from harness.analysis.verdict import LabFault, NotStarted
from harness.campaigns.session import Session
from harness.campaigns.signoff.rule import OnDevice
from harness.core.case import Case
from harness.core.device import DeviceFacts, Transport
from harness.core.digest import digest_of
from harness.core.errors import LabError, NotApplicableError, StageError
from harness.core.fingerprint import DeviceState, Fingerprint
from harness.core.result import Result
from harness.scheduler.fingerprint import (
    COMPANIONS,
    UNIT_AND_ENTRY,
    artifact_digests,
    fingerprint_of,
)
from harness.scheduler.prepare.preparer import Preparer
from harness.scheduler.prepare.steps import Stopped, prepare


class Present:
    """It probes devices, and never runs a case. Make a new one after cases have run."""

    def __init__(self, session: Session, preparer: Preparer) -> None:
        self.faults: dict[str, str] = {}  # by device: why it could not be asked
        self._session, self._preparer = session, preparer
        self._fingerprints: dict[str, Fingerprint | None] = {}
        self._states: dict[str, DeviceState] = {}
        self._files: dict[str, dict[str, str | None]] = {}

    def is_emulated(self, device: str) -> bool:
        try:
            return self._session.devices[device].emulated or self._facts(device).emulated
        except LabError as error:
            self.faults[device] = str(error)
            return self._session.devices[device].emulated

    def builds(self, case: Case) -> set[str]:
        """The hashes by which the case's build is known. On a phone it may have other files."""
        preparer = self._preparer
        found = {preparer.runtime(case).build.sha256}
        try:
            device, facts = self._session.devices[case.device], self._facts(case.device)
            found.add(preparer.runtime_on(case, device, facts).build.sha256)
        except LabError as error:
            self.faults[case.device] = str(error)
        except NotApplicableError:
            pass
        return found

    def fingerprint(self, case: Case) -> Fingerprint | None:
        """What the case would be evidence of. None if its device cannot be reached."""
        key = digest_of(case)
        if key not in self._fingerprints:
            self._fingerprints[key] = None
            try:
                self._fingerprints[key] = self._fingerprint(case)
            except LabError as error:
                self.faults[case.device] = str(error)
        return self._fingerprints[key]

    def on_device(self, device: str, paths: Collection[str]) -> OnDevice | None:
        """None if the device cannot be reached."""
        known = self._files.setdefault(device, {})
        try:
            if new := [path for path in paths if path not in known]:
                known |= self._state(device, new).files or {}
        except LabError as error:
            self.faults[device] = str(error)
            return None
        return known

    def has_artifact_of(self, case: Case, failure: Result) -> bool:
        """Whether the case would load the files with which a result failed, on that processor."""
        preparer = self._preparer
        with suppress(LabError, NotApplicableError):
            if not (failure.artifact and failure.facts):
                return self._is_made_like(case, failure)
            with suppress(StageError):
                artifact = preparer.artifact(case, failure.facts)
                beside = artifact_digests(artifact).get(COMPANIONS)
                then = failure.fingerprint.artifact if failure.fingerprint else None
                same_beside = not then or then.get(COMPANIONS) == beside
                return artifact.sha256 == failure.artifact.sha256 and same_beside
        return False

    def artifact_bytes(self, case: Case) -> int | None:
        """The size of all the files that the case loads, where they can be made."""
        with suppress(LabError, NotApplicableError, StageError):
            artifact = self._preparer.artifact(case, self._facts(case.device))
            return artifact.size + sum(path.stat().st_size for path in artifact.companions)
        return None

    def is_other_name_for(self, failure: Result, device: str) -> bool:
        """Whether a result is of this very unit, set up alike, though under another name."""
        other = self._session.devices.get(failure.case.device)
        if not failure.facts or (other and other.transport == Transport.LOCAL):
            return False  # entries for this machine are devices of their own
        with suppress(LabError):
            then = failure.fingerprint.device if failure.fingerprint else {}
            now = self._identity(device)
            if set(UNIT_AND_ENTRY) <= then.keys():
                return all(then[name] == now.identity[name] for name in UNIT_AND_ENTRY)
            return bool(failure.facts.unit) and failure.facts.unit == self._facts(device).unit
        return False

    def _fingerprint(self, case: Case) -> Fingerprint | None:
        name, session = case.device, self._session
        known, ready = prepare(
            case, session.devices[name], lambda: self._facts(name), self._preparer
        )
        if not isinstance(ready, Stopped):
            found = fingerprint_of(case, known, ready)
            return found and found.on(self._identity(name))
        if isinstance(ready.ending, LabFault):
            raise ready.ending.error()
        return None if isinstance(ready.ending, NotStarted) else fingerprint_of(case, known, None)

    def _identity(self, device: str) -> DeviceState:
        if device not in self._states:
            self._states[device] = self._state(device, ()).but(files=None)
        return self._states[device]

    def _facts(self, device: str) -> DeviceFacts:
        return self._session.scheduler.facts(device)

    def _state(self, device: str, paths: Collection[str]) -> DeviceState:
        return self._session.scheduler.state(device, paths)

    def _is_made_like(self, case: Case, failure: Result) -> bool:
        """The case ended before there was an artifact, so what it would be made from decides."""
        preparer, then = self._preparer, failure.case
        if (then.precision, then.flags) != (case.precision, case.flags) or not failure.converter:
            return False
        if failure.converter.sha256 != preparer.converter_build(case).sha256:
            return False
        try:
            source = preparer.source(case)
        except StageError:
            same_export = then.model.name == case.model.name and then.export == case.export
            return same_export and not failure.source
        return bool(failure.source and failure.source.sha256 == source.sha256)
