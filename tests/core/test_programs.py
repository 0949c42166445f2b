import pytest

from harness.core.errors import LabError
from harness.core.programs import run_program


def shell(script, **options):
    return run_program("the converter", ["sh", "-c", f"ulimit -c 0; {script}"], **options)


@pytest.mark.parametrize(
    ("script", "timeout", "crashed"),
    [("exit 1", None, False), ("kill -ABRT $$", None, True), ("exec sleep 9", 0.05, True)],
)
def test_a_refusal_a_crash_and_a_hang_are_the_programs_own(script, timeout, crashed):
    ending = shell(script, timeout=timeout)
    assert (ending.failed, ending.crashed) == (True, crashed)


@pytest.mark.parametrize(
    ("script", "kind"), [("kill -KILL $$", "lab-fault"), ("env echo >/dev/full", "disk-full")]
)
def test_a_kill_from_outside_and_a_full_disk_are_the_labs(script, kind):
    with pytest.raises(LabError, match="the converter") as raised:
        shell(script, env={"LC_ALL": "C"})
    assert raised.value.kind == kind


def test_the_log_has_both_streams_and_no_password():
    log = shell("echo out; echo https://me:secret@index.example/simple >&2").log
    assert log == "out\nhttps://index.example/simple\n"
