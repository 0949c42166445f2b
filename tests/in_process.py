"""The `cli` fixture without a new interpreter, for tests that need no signals or environment."""

import logging
import sys
from subprocess import CompletedProcess

import pytest

from harness.cli import main


@pytest.fixture
def in_process(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(logging.getLogger("harness"), "handlers", [])

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["harness", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        done = CompletedProcess(sys.argv, ended.value.code, *capfd.readouterr())
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run
