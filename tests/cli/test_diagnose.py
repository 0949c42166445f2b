import json

import pytest

from harness.cli.commands import diagnose
from harness.core.errors import UsageError

LOG = "starting\r\nsh: ./bench: Exec format error\r\n"
RULES = """
advice:
  npu-reset: Power-cycle the board.
rules:
  - kind: npu-reset
    match: 'npu: job \\d+ timed out'
  - role: harmless
    match: Exec format error
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_saved_log_gives_kind_evidence_and_advice(cli, tmp_path, encoding):
    (tmp_path / "log").write_bytes(LOG.encode(encoding))
    found = json.loads(cli("diagnose", "log", "--json").stdout)
    assert (found["kind"], found["line"]) == ("abi-mismatch", 2)
    assert found["evidence"] == ["sh: ./bench: Exec format error"]
    assert "ABI" in found["advice"]


def test_the_projects_rules_add_kinds_and_silence_shipped_ones(cli, tmp_path):
    (tmp_path / "diagnosis.yaml").write_text(RULES)
    done = cli("diagnose", "-", input=LOG + "npu: job 7 timed out")
    assert done.returncode == 0
    assert done.stdout.startswith("npu-reset (line 3)")
    assert "Power-cycle the board." in done.stdout


@pytest.mark.parametrize(
    ("rule", "complaint"),
    [
        ("{kind: a, match: '(open'}", "not a regular expression"),
        ("{kind: a, match: 'x*'}", "matches every line"),
        ("{match: x}", 'needs a "kind"'),
    ],
)
def test_a_wrong_rule_is_refused_with_its_line(cli, tmp_path, rule, complaint):
    (tmp_path / "mine.yaml").write_text(f"rules:\n  - {rule}\n")
    done = cli("diagnose", "-", "--rules", "mine.yaml", input=LOG)
    assert done.returncode == 2
    assert "mine.yaml:2" in done.stderr
    assert complaint in done.stderr


def test_a_missing_log_is_wrong_usage(cli):
    done = cli("diagnose", "absent.log")
    assert (done.returncode, "absent.log" in done.stderr) == (2, True)


def test_an_endless_log_is_refused(monkeypatch):
    monkeypatch.setattr(diagnose, "MAX_BYTES", 1 << 20)
    with pytest.raises(UsageError, match="/dev/zero: a log may have 1 MiB at most"):
        diagnose.command("/dev/zero")


@pytest.mark.parametrize("flags", [(), ("--json",)])
def test_a_logs_escapes_and_passwords_do_not_reach_the_terminal(cli, flags):
    log = "\x1b]0;title\x07\x1bc\x9b2J\x08 https://me:hunter2222@hub.invalid: Exec format error"
    shown = cli("diagnose", "-", *flags, input=log).stdout
    assert "Exec format error" in shown
    assert shown.replace("\n", "").isprintable()
    assert "hunter2222" not in shown
