"""`command:PATH`: a program that is started once for each inference, as its manifest says."""

import re
import shlex
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, ValidationInfo, model_validator

from harness.adapters.manifest import MANIFEST, Manifest
from harness.adapters.prebuilt import Files, Prebuilt, locate, manifest_of
from harness.agent.shells import native_worker
from harness.agent.worker import Worker
from harness.config.reader import read
from harness.core.build import Capability
from harness.core.data import Frozen
from harness.core.device import Device, DeviceFacts
from harness.core.errors import suggest

_WORKER = Path(__file__).with_name("worker.c")
_FIELD = re.compile(r"\{(\w+)\}")
# In worker.c's order.
_FIELDS = ("dir", "model", "threads", "shapes", "inputs", "outputs", "names", "named_inputs")
_NANOSECONDS = {"us": 10**3, "ms": 10**6, "s": 10**9}


def _check_pattern(pattern: str) -> str:
    if re.search(r"(?<!\\)(\(\?|[*+?]\?)", pattern):
        raise ValueError("the device reads POSIX patterns, which have no (?...) and no lazy repeat")
    try:
        groups = re.compile(re.sub(r"\[:\w+:\]", "a", pattern)).groups
    except re.error as error:
        raise ValueError(f"this is no regular expression: {error}") from None
    if not groups:
        raise ValueError("put parentheses around the part of the pattern that holds the figures")
    return pattern


def _check_word(word: str, info: ValidationInfo) -> str:
    fields = (*_FIELDS, *(info.data or {}).get("options", ()))
    for name in _FIELD.findall(word):
        if name not in fields:
            raise ValueError(f'unknown field "{name}". {suggest(name, fields)}')
    return word


Pattern = Annotated[str, AfterValidator(_check_pattern)]
OptionName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_]+$")]
Choices = Annotated[dict[str, int | str], Field(min_length=1)]
"""The program's word for each value of an option. The first is the default."""


class PrintedLatency(Frozen):
    pattern: Pattern
    unit: Literal["us", "ms", "s"] = "ms"


class WrittenOutputs(Frozen):
    shape: Pattern  # matches once for each output
    paths: int = Field(default=1, ge=1, le=64)  # how many {outputs} offers


class CommandManifest(Manifest):
    options: dict[OptionName, Choices | str] = {}  # each with its default, or with its choices
    command: tuple[Annotated[str, AfterValidator(_check_word)], ...] = Field(min_length=1)
    tensors: Literal["text", "raw"] = "text"
    latency: PrintedLatency | None = None  # None: the whole command is timed
    outputs: WrittenOutputs | None = None  # None: not checked

    def uses(self, field: str) -> bool:
        return any(field in _FIELD.findall(word) for word in self.command)

    @property
    def takes_inputs(self) -> bool:
        return self.uses("inputs") or self.uses("named_inputs")

    @model_validator(mode="after")
    def _can_be_checked(self) -> Self:
        if self.outputs and not (self.takes_inputs and self.uses("outputs")):
            raise ValueError("to check outputs, the command must take {inputs} and {outputs}")
        return self


class Command(Prebuilt):
    # The process that is watched only starts the command, and each of those is short-lived.
    blind_to = ("memory-leak", "descriptor-leak", "thread-leak")

    def __init__(self, argument: str | None) -> None:
        path = locate("command", argument, f"a build's folder or its {MANIFEST}")
        self._command = read(manifest_of(path), CommandManifest)
        self._describe("command", path, self._command)
        self.gives_outputs &= self._command.outputs is not None

    @property
    def capabilities(self) -> frozenset[Capability]:
        return frozenset({Capability.THREAD_COUNT} if self._command.uses("threads") else ())

    def worker(self, device: Device, facts: DeviceFacts) -> Worker:
        return self._worker_for(self._command, self.files_for(facts), facts)

    def _worker_for(self, manifest: CommandManifest, files: Files, facts: DeviceFacts) -> Worker:
        shell = native_worker("command-worker", facts.abi, [_WORKER])
        program, *arguments = manifest.command
        words = [f"{{dir}}/{program}" if program in files else program, *arguments]
        settings = [_setting(name, default) for name, default in manifest.options.items()]
        command = " ".join(["exec", *map(_as_shell_word, words)])
        env = {
            "HARNESS_DIR": "{dir}",
            "HARNESS_COMMAND": "; ".join([*settings, command]),
            "HARNESS_OPTIONS": " ".join(manifest.options),
            "HARNESS_TENSORS": manifest.tensors,
        }
        if manifest.takes_inputs:
            env["HARNESS_WRITE_INPUTS"] = "1"
        if manifest.latency:
            env["HARNESS_LATENCY"] = manifest.latency.pattern
            env["HARNESS_LATENCY_NS"] = str(_NANOSECONDS[manifest.latency.unit])
        if manifest.outputs:
            env["HARNESS_SHAPE"] = manifest.outputs.shape
            env["HARNESS_OUTPUT_PATHS"] = str(manifest.outputs.paths)
        return shell.but(files=files | shell.files, env=self.env | env, runs=tuple(words))


def _setting(name: str, default: dict[str, int | str] | str) -> str:
    """Shell code that makes an option's word of the scenario's value, which the worker exports."""
    variable = f"HARNESS_OPTION_{name}"
    first = default if isinstance(default, str) else next(iter(default))
    code = f'[ -n "${variable}" ] || {variable}={shlex.quote(first)}'
    if isinstance(default, str):
        return code
    quoted = {shlex.quote(value): shlex.quote(str(word)) for value, word in default.items()}
    choices = " ".join(f"({value}) {variable}={word};;" for value, word in quoted.items())
    complaint = shlex.quote(f"the option {name} must be one of {', '.join(default)}")
    return f'{code}; case "${variable}" in {choices} (*) echo {complaint}; exit 2;; esac'


def _parameter(field: str) -> str:
    return f'"${_FIELDS.index(field) + 1}"' if field in _FIELDS else f'"$HARNESS_OPTION_{field}"'


def _as_shell_word(word: str) -> str:
    """The word with its text quoted, and each field as the parameter that the worker passes."""
    parts = _FIELD.split(word)
    pieces = [
        _parameter(part) if is_field % 2 else shlex.quote(part)
        for is_field, part in enumerate(parts)
        if part
    ]
    return "".join(pieces) or "''"
