"""Diagnosis rules: their file format, and all their patterns compiled into automata."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Annotated, Self, cast

import re2
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from harness.config.reader import read
from harness.core.data import Choice, Frozen

_SHIPPED = Path(__file__).with_name("rules")
_PROJECT_FILES = (Path("diagnosis.yaml"), Path("suites/diagnosis.yaml"))
_TIME_AND_IDS = "0123456789-:., "

# RE2 tries every pattern in one pass over a line, and no pattern can make that pass slow.
_OPTIONS = re2.Options()
_OPTIONS.case_sensitive = False
_OPTIONS.log_errors = False
_OPTIONS.max_mem = 64 << 20  # for each automaton


class Strength(Choice):
    """What a matching line proves, strongest first."""

    CAUSE = "cause"  # a message that has one meaning
    PROBABLE = "probable"  # a failure, in words that several causes share
    HINT = "hint"  # healthy programs print it too: counts only just before a failure
    CLUE = "clue"  # a reason in everyday words: counts only on or beside a failure's line
    CRASH = "crash"  # the process died, and this line does not say why
    FALLBACK = "fallback"  # the program went on, without what it was asked to use
    FAILURE = "failure"  # something failed
    COMPLAINT = "complaint"  # reads as a failure, and is one unless a success follows
    RETRY = "retry"  # the program tries another way, so a success excuses what came just before
    SUCCESS = "success"  # the program did its work
    WARNING = "warning"  # shown, and never the cause
    HARMLESS = "harmless"  # hides the line from the other rules


NO_FAILURE = (Strength.RETRY, Strength.SUCCESS, Strength.WARNING, Strength.HARMLESS)


def _checked(pattern: str) -> str:
    try:
        matches_nothing = re2.compile(pattern, _OPTIONS).search("")
    except re2.error as error:
        raise ValueError(f"not a regular expression (RE2): {error.args[0].decode()}") from None
    if matches_nothing:
        raise ValueError(f"{pattern!r} matches every line; give words of the message")
    return pattern


Patterns = Annotated[
    tuple[Annotated[str, AfterValidator(_checked)], ...],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
]


class LogRule(Frozen):
    match: Patterns = Field(min_length=1)
    kind: str = ""
    role: Strength = Strength.CAUSE
    role_in_logcat: Strength | None = None  # where every process on the phone has its say
    after: Patterns = ()  # one of these must be on the line, or shortly before it
    unless: Patterns = ()  # none of these may be on the line, or since the `after` line
    tag: Patterns = ()  # one of these must be in the line's logcat prefix
    advice: str = ""

    @model_validator(mode="after")
    def _names_its_failure(self) -> Self:
        if not self.kind and self.role not in NO_FAILURE:
            raise ValueError('a rule needs a "kind", such as model-corrupt, or a name of your own')
        return self


class RuleFile(Frozen):
    advice: dict[str, str] = {}  # by kind, for rules that give none
    rules: tuple[LogRule, ...] = ()


def _automaton(patterns: Sequence[str]) -> re2.Set:
    automaton = re2.Set.SearchSet(_OPTIONS)
    for pattern in patterns:
        automaton.Add(pattern)
    automaton.Compile()
    return automaton


def _single_spaced(text: str) -> bytes:
    return " ".join(text.split()).encode(errors="replace")


@lru_cache(maxsize=4096)
def _is_in(automaton: re2.Set, text: str) -> bool:
    return bool(automaton.Match(_single_spaced(text)))


class Rulebook:
    """The rules of several files. Between equals, the earlier rule wins."""

    def __init__(self, files: Sequence[RuleFile]) -> None:
        self.rules = [rule for file in files for rule in file.rules]
        self._advice = {kind: text for file in files[::-1] for kind, text in file.advice.items()}
        lists = (it for rule in self.rules for it in (rule.match, rule.after, rule.unless))
        patterns = sorted({pattern for each in lists for pattern in each})
        # Each `.*` that has begun multiplies an automaton's states, so those patterns go apart.
        groups = ([p for p in patterns if ".*" in p], [p for p in patterns if ".*" not in p])
        self._automata = [(group, _automaton(group)) for group in groups if group]
        tags = {rule.tag for rule in self.rules if rule.tag}
        self._tags = {patterns: _automaton(patterns) for patterns in tags}

    def lines_by_pattern(self, messages: Sequence[str]) -> defaultdict[str, list[int]]:
        """For each pattern that matches any of the messages, the indexes of those."""
        texts, found = [*map(_single_spaced, messages)], defaultdict(list)
        for patterns, automaton in self._automata:
            # Its stub says that it gives a bool.
            matched = cast("Iterator[list[int] | None]", map(automaton.Match, texts))
            for index, numbers in enumerate(matched):
                for number in numbers or ():
                    found[patterns[number]].append(index)
        return found

    def has_tag(self, tag: Patterns, prefix: str) -> bool:
        """Whether one of a rule's `tag` patterns matches a line's prefix."""
        return _is_in(self._tags[tag], prefix.lstrip(_TIME_AND_IDS))

    def advice(self, rule: LogRule) -> str:
        return rule.advice or self._advice.get(rule.kind, "")


def own_rules(extra: Sequence[Path] = ()) -> tuple[RuleFile, ...]:
    """The user's rules, checked: those of `extra`, then those of the current folder."""
    return tuple(read(path, RuleFile) for path in (*extra, *filter(Path.is_file, _PROJECT_FILES)))


def load_rulebook(extra: Sequence[Path] = ()) -> Rulebook:
    """The user's rules, ahead of the shipped ones."""
    own = own_rules(extra)
    return Rulebook((*own, *_shipped_files())) if own else _shipped_rulebook()


@cache
def _shipped_files() -> tuple[RuleFile, ...]:
    return tuple(read(path, RuleFile) for path in sorted(_SHIPPED.glob("*.yaml")))


@cache
def _shipped_rulebook() -> Rulebook:
    return Rulebook(_shipped_files())
