"""The first hour, from top to bottom, with the emulated phone and a toy detector."""

import shlex

from ruamel.yaml import YAML

from tests.manual import ways
from tests.manual.pages import CHECKOUT, blocks

PAGE = CHECKOUT / "docs" / "first-hour.md"
BRIEFLY = {"stress": ["--scenario", "steady", "--duration", "0.2s"]}
# Shorter than the real policy, and content with an emulated phone.
IN_THE_LAB = {"accept_emulated": True, "duration": 0, "suites": ["nightly"], "gates": {}}


def test_each_command_does_what_the_page_says(lab, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("ADB_SERVER_SOCKET", lab["pixel8"].adb_server)
    install, *commands = "".join(blocks(PAGE, "sh")).splitlines()
    assert install.startswith("pip install")
    for command in commands:
        ways.furnish(tmp_path, command)
        program, name, *flags = shlex.split(command)
        if command.startswith("harness signoff --out"):
            policy = tmp_path / "suites" / "release.yaml"
            edit = YAML().load(blocks(PAGE, "yaml")[0])
            YAML().dump({**YAML().load(policy), **edit, **IN_THE_LAB}, policy)
        done = cli(name, *flags, *BRIEFLY.get(name, ()))
        assert (program, done.returncode) == ("harness", 0), (command, done.stdout, done.stderr)
    assert "the decision was go" in done.stdout.lower()
