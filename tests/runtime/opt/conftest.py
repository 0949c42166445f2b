import pytest

from harness.runtime.opt.command import main


@pytest.fixture
def opt(capsys, tmp_path, monkeypatch):
    """Runs the command in an empty folder; gives its status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as exit:
            status = exit.code
        return status, *capsys.readouterr()

    return call
