"""The built-in model on the devices that are hardest to please."""

import pytest

from harness.core.device import Screen
from harness.core.toolchain import compile_program
from harness.devices.connect import connect
from harness.store.results import Store

STRESS = ("stress", "--model", "ocr_rec", "--input-shape", "x=1,3,48,32", "--lanes", "1")
BRIEF = ("--scenario", "steady", "--duration", "0.1")


@pytest.mark.parametrize("device", ["cortex-a9-board", "cortex-a53-board", "quirky-phone"])
def test_the_recogniser_passes(cli, lab, device):
    done = cli(*STRESS, *BRIEF, "--device", device)
    assert done.returncode == 0, done.stdout
    (result,) = Store().record("latest").results
    assert result.metrics.checked == result.metrics.inferences > 0
    assert result.facts.screen == (Screen.OFF if device == "quirky-phone" else None)


@pytest.mark.parametrize(
    ("old", "new", "instruction"),
    [
        ("cortex-a9-board", "armv7-board", "0xe710f010"),  # sdiv r0, r0, r0
        ("cortex-a53-board", "arm64-board", "0x4e809400"),  # sdot v0.4s, v0.16b, v0.16b
    ],
)
def test_the_old_cores_do_lack_the_new_instructions(lab, tmp_path, old, new, instruction):
    (tmp_path / "new.c").write_text(f'int main(void) {{ __asm__(".inst {instruction}"); }}')
    for name, status in ((new, 0), (old, 128 + 4)):
        with connect(lab[name]) as board:
            program = compile_program("new", board.facts.abi, [tmp_path / "new.c"])
            assert board.call(program).status == status
