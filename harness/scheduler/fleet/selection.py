"""`--device` by tags and facts: `abi=arm64-v8a,api>=34` is one such device, `all:android` each."""

import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase

from pydantic import ByteSize, TypeAdapter, ValidationError

from harness.core.device import Device, DeviceFacts
from harness.core.errors import UsageError, unknown_name

_EVERY = "all:"
_OF_THE_ENTRY = ("name", "tag", "transport")
_NUMBERS = ("api", "cores", "memory", "free")
_KEYS = (*_OF_THE_ENTRY, "abi", "android", "emulated", "model", "soc", "fingerprint", *_NUMBERS)
_ORDER = {
    "=": operator.eq,
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
}


@dataclass(frozen=True)
class Term:
    key: str
    relation: str
    value: str | int

    def holds(self, device: Device, facts: DeviceFacts | None) -> bool | None:
        """None if only the device could say, and it has not."""
        if self.key in _OF_THE_ENTRY:
            has = device.tags if self.key == "tag" else (getattr(device, self.key),)
        elif facts is None:
            return None
        else:
            field = f"{self.key}_bytes" if self.key in ("memory", "free") else self.key
            has = (getattr(facts, field),)
            if has[0] is None:
                return False
        if self.relation == "!=":
            return not any(self._compare(each, "=") for each in has)
        return any(self._compare(each, self.relation) for each in has)

    def _compare(self, has: object, relation: str) -> bool:
        if isinstance(self.value, int):
            return bool(_ORDER[relation](has, self.value))  # type: ignore[arg-type]
        return fnmatchcase(str(has).casefold(), self.value.casefold())


@dataclass(frozen=True)
class Selector:
    terms: tuple[Term, ...]
    every: bool

    def admits(self, device: Device, facts: DeviceFacts | None) -> bool | None:
        answers = {term.holds(device, facts) for term in self.terms}
        return False if False in answers else None if None in answers else True


def parse(text: str, devices: Mapping[str, Device]) -> Selector:
    """A word alone is a tag, or else a name, in which `*` stands for anything."""
    tags = {tag for device in devices.values() for tag in device.tags}
    terms = []
    for part in text.removeprefix(_EVERY).split(","):
        word = part.strip()
        if found := re.fullmatch(r"(\w+)\s*(!=|>=|<=|==|=|>|<)\s*([^=<>].*)", word):
            terms.append(_term(found[1].lower(), found[2].replace("==", "="), found[3]))
        elif word in tags:
            terms.append(Term("tag", "=", word))
        elif any(fnmatchcase(name, word) for name in devices):
            terms.append(Term("name", "=", word))
        elif re.search("[=<>]", word):
            raise UsageError(
                f'--device: cannot read "{word}". Write it like abi=arm64-v8a,api>=34.'
            )
        else:
            raise unknown_name("device", word, [*devices, *tags])
    return Selector(tuple(terms), text.startswith(_EVERY))


def _term(key: str, relation: str, value: str) -> Term:
    if key not in _KEYS:
        raise unknown_name("fact of a device", key, _KEYS)
    if key in _NUMBERS:
        try:
            return Term(key, relation, TypeAdapter(ByteSize).validate_python(value))
        except ValidationError:
            raise UsageError(f'--device: {key} is a number, and "{value}" is not.') from None
    if relation not in ("=", "!="):
        raise UsageError(f'--device: {key} is not a number, so it takes "=" or "!=".')
    return Term(key, relation, value)
