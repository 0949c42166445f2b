"""Keeps text from devices, logs and users as text, in each format that a report has."""

import re
from collections.abc import Sequence

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# What XML 1.0 forbids, what terminals obey, and what reorders or breaks the text around it.
_CONTROL = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_MARKDOWN = re.compile(
    r"[\\`*\[\]<>|~&$#]|[@:](?=[A-Za-z/])|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.|^[-+=]"
)


def printable(text: str) -> str:
    """Colour codes go, and control characters other than line feeds and tabs are spelt out."""
    if text.isprintable():  # nearly always, and a large matrix asks a million times
        return str(text)
    plain = _COLOUR.sub("", text).replace("\r\n", "\n")
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], plain)


def one_line(text: str) -> str:
    """Text that cannot start a line of its own, and so cannot pass for one of the harness's."""
    return printable(text).replace("\n", " ").replace("\t", " ")


def markdown(text: str) -> str:
    """One line that Markdown shows as it is, also inside a table."""
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(printable(text).split()))


def spreadsheet(text: str) -> str:
    """A CSV field that a spreadsheet will not run as a formula."""
    text = one_line(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """Aligned lines for a terminal or a pipe, never wrapped, so that an id can be copied whole."""
    safe = [[one_line(field) for field in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*safe, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in safe]
