"""The manual's pages, and the commands that stand in them."""

import re
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").rglob("*.md"))]

_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.M | re.S)
_SPAN = re.compile(r"(^\| )?`((?:harness(?! \w+:)|python -m) [^`]+)`", re.M)


def prose(page):
    return _BLOCK.sub("", page.read_text())


def blocks(page, language):
    return [text for its, text in _BLOCK.findall(page.read_text()) if its == language]


def commands(page):
    """Those of the page's blocks, and then of its text, each once and with its optional parts."""
    found = []
    for language, text in _BLOCK.findall(page.read_text()):
        if prompt := {"sh": "^", "console": r"^\$ "}.get(language):
            found += re.findall(rf"{prompt}(\S.*?)(?: +#.*)?$", text.replace("\\\n", " "), re.M)
    for heads_a_row, span in _SPAN.findall(prose(page)):
        # A sentence may name a command, or a flag of it, without giving one to type.
        if heads_a_row or not re.fullmatch(r"harness(\s[a-z]+)+(\s--\S*)?", span):
            found.append(re.sub(r"[][]", "", span))
    return list(dict.fromkeys(" ".join(command.split()) for command in found))
