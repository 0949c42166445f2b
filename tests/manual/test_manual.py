"""The manual against the product: its links lead somewhere, and its commands are real."""

import re
import shlex

import pytest
from typer.main import get_command

from harness.cli import application
from tests import ppocr
from tests.manual import ways
from tests.manual.pages import CHECKOUT, PAGES, blocks, commands, prose

COMMAND = get_command(application())


def every(pages):
    return pytest.mark.parametrize("page", list(pages), ids=lambda page: page.name)


def quick(page):
    return [command for command in commands(page) if ways.is_quick(page, command)]


@every(PAGES)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose(page))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_leads_to_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if str(page.relative_to(CHECKOUT)) not in readme] == []


@every(filter(commands, PAGES))
def test_the_command_line_takes_each_command(page):
    for written in commands(page):
        typed, _ = ways.steps(page, written)[-1]
        for line in re.findall(r"^(?:.* )?harness ([^&|;']*)", typed):  # the last in the line
            command, words = COMMAND, shlex.split(line)
            while words and words[0] in getattr(command, "commands", ()):
                command, words = command.commands[words[0]], words[1:]
            assert command is not COMMAND or words[0].startswith("--")
            if command is not COMMAND and "--resume" not in words:  # which brings the run's flags
                command.make_context("harness", words)  # raises for a wrong flag or value


@every(filter(quick, PAGES))
def test_the_quick_commands_run(page, in_process, tmp_path):
    """`python -m benchmarks.manual` runs the others too."""
    for typed, status in dict.fromkeys(s for each in quick(page) for s in ways.steps(page, each)):
        ways.furnish(tmp_path, typed)
        done = in_process(*shlex.split(typed)[1:])
        assert done.returncode == status, f"{typed}\n{done.stderr}"


@pytest.mark.parametrize("name", ["python-api.md", "internals/converter.md"])
def test_a_python_example_runs(name, tmp_path, monkeypatch):
    text = blocks(CHECKOUT / "docs" / name, "python")[0]
    monkeypatch.chdir(tmp_path)
    ways.furnish(tmp_path, text)
    exec(text.replace('"2s"', '"0.2s"'), {"image": ppocr.text_image(ppocr.SHAPES["cls"])})
