"""The agent's events, gathered as they come into an observation."""

import json
import os
import struct
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, Field

from harness.agent.prepared import Prepared
from harness.agent.tensors import decode, goldens_of
from harness.analysis.comparison import Difference, allowances, difference
from harness.core.build import Capability
from harness.core.compiled import CacheState
from harness.core.errors import LabError
from harness.core.observation import (
    Control,
    Event,
    Failure,
    Mismatch,
    Observation,
    Rest,
    SavedAnswer,
    Tick,
    Usage,
)
from harness.core.scenario import MAX_LANES, Fault
from harness.core.secrets import redact
from harness.store.folders import announce

EVENTS = "events.jsonl"

_UNFETCHED = "the case was cut short before the answer could be fetched"


class _Pulse(Event):
    inferences: int


class _Notes(Event):
    text: str
    faulted: bool


class _Log(Event):
    text: str
    worker: Annotated[int, Field(ge=0, le=MAX_LANES)]


class _Consult(Event):
    file: Annotated[str, Field(pattern=r"^order-\d+$")]


class _Strikes(Event):
    fault: Fault
    strikes: int


class _Cores(Event):
    cores: tuple[int, ...]


class _Files(Event):
    # The agent writes a character for each byte, since a path need not be text.
    paths: tuple[Annotated[str, AfterValidator(lambda it: os.fsdecode(it.encode("latin-1")))], ...]


class _End(Event):
    reason: Literal["done", "failed", "not-applicable", "cancelled"]
    agent_resident: int | None = None


_EVENTS: dict[str, type[Event]] = {
    "pulse": _Pulse,
    "log": _Log,
    "notes": _Notes,
    "consult": _Consult,
    "fault": _Strikes,
    "cores": _Cores,
    "loaded": _Files,
    "changed": _Files,
    "blind": Event,
    "unguarded": Event,
    "rest": Rest,
    "end": _End,
    "tick": Tick,
    "usage": Usage,
    "failure": Failure,
    "control": Control,
    "wrong": SavedAnswer,
    "kept": SavedAnswer,
}


def _damaged(what: object) -> LabError:
    return LabError(
        f"the agent's events arrived damaged ({str(what)[:120]}). Check the device's storage, and "
        "that its shell prints nothing when it starts.",
        kind="agent-lost",
    )


def _parsed(line: bytes) -> tuple[str, Event, bytes]:
    """An event's name, the event, and its line as it may be kept."""
    try:
        fields = json.loads(line.decode(errors="replace"))
        if fields["event"] == "failure":
            fields |= {key: redact(fields[key]) for key in fields.keys() & {"log", "message"}}
            line = json.dumps(fields).encode()
        elif "paths" in fields:  # which are needed whole, though a variable may be part of one
            line = json.dumps(fields | {"paths": [*map(redact, fields["paths"])]}).encode()
        name = fields.pop("event")
        return name, _EVENTS[name].model_validate(fields), line
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise _damaged(redact(repr(line))) from None


def _outputs(answer: SavedAnswer, tensors: bytes) -> list[np.ndarray] | None:
    """None unless they arrived whole."""
    if not (0 <= answer.offset <= len(tensors) and answer.count <= len(tensors)):
        return None if answer.count else []
    try:
        return decode(tensors, answer.offset, answer.count)
    except (struct.error, OverflowError):
        return None


class Journal:
    """Writes the raw logs into `folder`, and holds only events whose number is bounded."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.offset = 0  # in the agent's file, of the first line not yet taken
        self.inferences = 0
        self.ended = False
        self._log = ""  # the agent sends only so much of it
        self._open_lines: dict[int, str] = defaultdict(str)  # by worker
        self._events: dict[str, list[Any]] = defaultdict(list)

    @classmethod
    def kept_in(cls, folder: Path) -> "Journal":
        """What an earlier journal wrote there, up to any damage. It is only for reading."""
        journal = cls(folder)
        with suppress(FileNotFoundError, LabError):
            for line in (folder / EVENTS).read_bytes().splitlines():
                name, event, _ = _parsed(line)
                journal._events[name].append(event)
        for log in sorted(folder.glob("worker-*.log")):
            journal._log += log.read_text("utf-8", "replace")
        return journal

    def take(self, content: bytes) -> Iterator[str]:
        """Take the whole lines of what was read at `offset`. Gives the orders that are awaited."""
        for line in content.split(b"\n")[:-1]:
            self.offset += len(line) + 1
            name, event, kept = _parsed(line)
            if isinstance(event, _Pulse):
                self.inferences = event.inferences
            elif isinstance(event, _Log):  # whole lines, since half a secret is not recognised
                lines, end, rest = (self._open_lines[event.worker] + event.text).rpartition("\n")
                self._open_lines[event.worker] = rest
                self._keep_log(event.worker, lines + end)
            else:
                self._append(EVENTS, kept + b"\n")
                self._events[name].append(event)
                self.ended |= name == "end"
                if isinstance(event, _Consult):
                    yield event.file

    def close(self) -> None:
        """Keep the last lines of the logs, if they had no end."""
        while self._open_lines:
            self._keep_log(*self._open_lines.popitem())

    def _keep_log(self, worker: int, text: str) -> None:
        if text := redact(text):
            self._append(f"worker-{worker}.log", text.encode(errors="replace"))
            self._log += text

    def _append(self, name: str, content: bytes) -> None:
        with announce(self.folder / name).open("ab") as file:
            file.write(content)

    @property
    def has_tensors(self) -> bool:
        return bool(self._events["wrong"] or self._events["kept"])

    def so_far(self) -> Observation:
        """All that the events tell by themselves."""
        events = self._events
        # What loads have said of themselves, and whether a fault was at work.
        notes = [
            (dict(note.partition("=")[::2] for note in each.text.split("\t")), each.faulted)
            for each in events["notes"]
        ]
        places = [(said.get("place", "cpu"), faulted) for said, faulted in notes]
        states = (said.get("cache") for said, _ in notes)
        consults = [each.at for each in events["consult"]]
        end = next(iter(events["end"]), None)
        return Observation.model_validate(
            {
                "ending": end and end.reason,
                "agent_resident": end and end.agent_resident,
                "consulted": consults[-1] if consults and end and end.reason == "done" else None,
                "ticks": events["tick"],
                "usage": events["usage"],
                "failures": events["failure"],
                "controls": events["control"],
                "strikes": {each.fault: each.strikes for each in events["fault"]},
                "declared": {
                    name: said[name] != "0"
                    for said, _ in notes
                    for name in said.keys() & Capability
                },
                "places": [place for place, faulted in places if not faulted],
                "faulted_places": [place for place, faulted in places if faulted],
                "cache_states": {each: 0 for each in states if each in set(CacheState)}.keys(),
                "log": self._log,
                "rests": events["rest"],
                "unguarded": bool(events["unguarded"]),
                "cores": next((each.cores for each in events["cores"]), ()),
                "loaded": None if events["blind"] else self._paths("loaded"),
                "changed": self._paths("changed"),
                "mismatches": [
                    Mismatch(answer=each, sample=f"number {each.sample}", difference=_UNFETCHED)
                    for each in events["wrong"]
                ],
            }
        )

    def _paths(self, name: str) -> list[str]:
        return sorted({path for each in self._events[name] for path in each.paths})

    def observation(self, prepared: Prepared, tensors: bytes) -> Observation:
        """With the answers that the agent saved in `tensors`, which become `.npy` files."""
        wrong = self._events["wrong"]
        kept = {each.sample: _outputs(each, tensors) for each in self._events["kept"]}
        firsts = [kept.get(sample) for sample in range(len(prepared.model.workload.samples))]
        whole = [outputs for outputs in firsts if outputs is not None]
        return self.so_far().but(
            mismatches=[
                self._mismatch(prepared, n, each, tensors) for n, each in enumerate(wrong, 1)
            ],
            outputs=[self._save(f"outputs/sample-{i}", each) for i, each in enumerate(whole)]
            if tensors and len(whole) == len(firsts)
            else (),
        )

    def _save(self, stem: str, outputs: list[np.ndarray]) -> list[Path]:
        files = []
        for number, array in enumerate(outputs):
            files.append(self.folder / f"{stem}-output-{number}.npy")
            files[-1].parent.mkdir(exist_ok=True)
            np.save(announce(files[-1]), array)
        return files

    def _mismatch(
        self, prepared: Prepared, number: int, answer: SavedAnswer, tensors: bytes
    ) -> Mismatch:
        workloads = [each.workload for each in prepared.models]
        places = [(each, index) for each in workloads for index in range(len(each.samples))]
        if not 0 <= answer.sample < len(places):
            raise _damaged(answer)
        workload, index = places[answer.sample]
        sample = workload.samples[index]
        if (outputs := _outputs(answer, tensors)) is None:
            return Mismatch(answer=answer, sample=sample.name, difference=_UNFETCHED)
        goldens = goldens_of(workload)
        allowed = allowances(goldens, workload.tolerance, prepared.place.precision)
        found = [difference(outputs, *each) for each in zip(goldens, allowed, strict=True)]
        own = found[index] or Difference("it is just outside the tolerance")
        words = own.words
        if twins := [n for n, each in enumerate(found) if n != index and not each]:
            words += f". It is the right answer to another input, {workload.samples[twins[0]].name}"
        return Mismatch(
            answer=answer,
            sample=sample.name,
            difference=words,
            output=own.output,
            element=own.element,
            files=self._save(f"wrong-{number}", outputs),
            goldens=self._save(f"golden-{number}", goldens[index]) if number == 1 else (),
        )
