"""A log as people save it, taken apart into messages that rules can match."""

import re
from collections.abc import Iterator, Sequence

_COLOUR = re.compile(r"(?:\x1b|\^\[|\\033|\\x1b|␛)\[[0-9;?]*[A-Za-z]")
_TIME = r"(?:\d{4}-)?\d\d-\d\d[ T]\d\d:\d\d:\d\d[.,\d]*Z?"
_PREFIX = re.compile(
    rf"""
    [\s>]*+ (?:                                                          # indented, or quoted
      {_TIME} \s+ (?:\w+\s+)? \d+ \s+ \d+ \s [VDIWEFA] \s [^:]*:         # logcat threadtime
    | (?:{_TIME} \s+)? \d+-\d+ \s+ (?:\S+\s+){{1,3}}? [VDIWEFA] (?=\s|$)  # Android Studio
    | (?:{_TIME} :? \s+ (?:\d+-\d+/\S+\s)?)? [VDIWEFA]/[^:]{{1,60}}:     # logcat time and brief
    | (?P<job>\[?{_TIME}\]?) (?=\s|$)                                    # a CI job's time stamp
    )""",
    re.VERBOSE,
)
_PROCESS = re.compile(r"\d\s+(\d+)(?:\s+\d+\s[VDIWEFA]\s|-\d)|\(\s*(\d+)\):$")
_BELOW_ERROR = re.compile(r"(?:^|\s)[VDIW](?:/|\s|$)")
_NEW_RECORD = re.compile(r"\[[IWEF\d] +\d+/|[IWEF]\d{4} \d\d:|(?:INFO|WARNING|ERROR|[Ee]rror):")
_FRACTION = re.compile(r"\.\d+")
_NARROWEST_WRAP = 36
_MOST_WRAPS = 12


def split_lines(text: str) -> list[str]:
    """The log's lines, without colour codes."""
    return _COLOUR.sub("", text).splitlines()


def prefix_of(line: str) -> str:
    """What logcat or a CI job put before the message."""
    found = _PREFIX.match(line)
    return found[0] if found else ""


def split_prefixes(lines: Sequence[str]) -> tuple[list[str], list[str]]:
    """The lines' prefixes, and their messages."""
    prefixes = [*map(prefix_of, lines)]
    pairs = zip(prefixes, lines, strict=True)
    return prefixes, [line[len(prefix) + 1 :] if prefix else line for prefix, line in pairs]


def is_logcat(line: str) -> bool:
    prefix = _PREFIX.match(line)
    return prefix is not None and not prefix["job"]


def is_below_error(line: str) -> bool:
    """Whether logcat shows it as a warning, or as less."""
    return bool(_BELOW_ERROR.search(prefix_of(line)))


def process_of(line: str) -> str | None:
    """The id of the process that wrote a line of logcat, where its prefix has one."""
    found = _PROCESS.search(prefix_of(line))
    return found[1] or found[2] if found else None


def passages(
    lines: Sequence[str], prefixes: Sequence[str], messages: Sequence[str]
) -> Iterator[range]:
    """Runs of two or more lines that may be one wrapped message.

    Wrapping cannot be told for certain, so the caller matches each message alone as well.
    """
    start = 0
    for index, prefix in enumerate(prefixes[1:], 1):
        continues = (
            (not prefix or _are_of_one_record(prefixes[start], prefix))
            and index - start < _MOST_WRAPS
            and _had_no_room(lines[index - 1], lines[index], messages[index])
            and not _NEW_RECORD.match(messages[index])
        )
        if not continues:
            if index - start > 1:
                yield range(start, index)
            start = index
    if len(lines) - start > 1:
        yield range(start, len(lines))


def _are_of_one_record(first: str, later: str) -> bool:
    """The pieces of one message are logged within a second."""
    return first.partition(".")[0] == later.partition(".")[0] and (
        _FRACTION.sub("", first) == _FRACTION.sub("", later)
    )


def _had_no_room(above: str, line: str, message: str) -> bool:
    """Whether the message's first word would have made the line above the wider of the two."""
    words = message.split(maxsplit=1)
    return bool(words) and len(above) + 1 + len(words[0]) > max(len(line), _NARROWEST_WRAP)
