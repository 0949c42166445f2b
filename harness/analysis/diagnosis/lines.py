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
_FRACTION = re.compile(r"\.\d+")  # the pieces of one message are logged within a second
_NARROWEST_WRAP = 36
_MOST_WRAPS = 12


def split_lines(text: str) -> list[str]:
    """The log's lines, without colour codes."""
    return _COLOUR.sub("", text).splitlines()


def split_prefix(line: str) -> tuple[str, str]:
    """What logcat or a CI job put before the message, and the message."""
    prefix = _PREFIX.match(line)
    return (prefix[0], line[prefix.end() + 1 :]) if prefix else ("", line)


def is_logcat(line: str) -> bool:
    prefix = _PREFIX.match(line)
    return prefix is not None and not prefix["job"]


def is_below_error(line: str) -> bool:
    """Whether logcat shows it as a warning, or as less."""
    return bool(_BELOW_ERROR.search(split_prefix(line)[0]))


def process_of(line: str) -> str | None:
    """The id of the process that wrote a line of logcat, where its prefix has one."""
    found = _PROCESS.search(split_prefix(line)[0])
    return found[1] or found[2] if found else None


def passages(lines: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
    """Runs of messages that may be one wrapped message, each with the index of its first line.

    Wrapping cannot be told for certain, so the caller matches each message alone as well.
    """
    start, messages, last_prefix = 0, list[str](), ""
    for index, line in enumerate(lines):
        prefix, message = split_prefix(line)
        continues = (
            0 < len(messages) < _MOST_WRAPS
            and _had_no_room(lines[index - 1], line, message)
            and (not prefix or _FRACTION.sub("", prefix) == _FRACTION.sub("", last_prefix))
            and not _NEW_RECORD.match(message)
        )
        if not continues:
            if messages:
                yield start, messages
            start, messages, last_prefix = index, [], prefix
        messages.append(message)
    if messages:
        yield start, messages


def _had_no_room(above: str, line: str, message: str) -> bool:
    """Whether the message's first word would have made the line above the wider of the two."""
    words = message.split(maxsplit=1)
    return bool(words) and len(above) + 1 + len(words[0]) > max(len(line), _NARROWEST_WRAP)
