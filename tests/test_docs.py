"""The manual against the product: its links lead somewhere, and its commands are real."""

import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

from harness.cli import application

CHECKOUT = Path(__file__).parents[1]
PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]
COMMAND = get_command(application())


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.S)


def commands(page):
    for language, text in blocks(page):
        prompt = r"\$ " if language == "console" else ""
        pattern = rf"^{prompt}(?:\./bootstrap |.* \| )?harness (.*)"
        for line in re.findall(pattern, text.replace("\\\n", " "), re.M):
            outer, _, inner = line.partition(" -- harness ")
            yield shlex.split(inner or outer, comments=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_leads_to_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


@pytest.mark.parametrize(
    "words", [words for page in PAGES for words in commands(page)], ids=" ".join
)
def test_the_command_line_takes_each_command_as_written(words):
    command = COMMAND
    while words and words[0] in getattr(command, "commands", ()):
        command, words = command.commands[words[0]], words[1:]
    assert command is not COMMAND or words[0].startswith("--")
    command.make_context("harness", list(words))  # raises for a wrong flag or value


@pytest.mark.parametrize("name", ["install.md", "python-api.md"])
def test_a_first_example_runs(name, cli, tmp_path, monkeypatch):
    page = CHECKOUT / "docs" / name
    language, text = blocks(page)[0]
    monkeypatch.chdir(tmp_path)
    if language == "python":
        exec(text, {})
    for words in commands(page):
        assert cli(*words).returncode == 0
    assert list(tmp_path.glob("reports/*/index.html"))
