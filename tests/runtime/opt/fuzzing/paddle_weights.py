import re

from tests.runtime.opt.fuzzing.trials import conversions, flip_bytes, paddle_files


def damage(data, dice):
    """Mostly where a tensor is described: its elements may be anything."""
    starts = [found.start() for found in re.finditer(rb"\0{16}[^\0]\0{3}\x08", data)]
    start = dice.choice(starts) if dice.random() < 0.8 else dice.randrange(len(data))
    return data[:start] + flip_bytes(data[start : start + 32], dice) + data[start + 32 :]


def batches(folder):
    files = paddle_files("pdmodel", "inference.pdiparams", folder)
    return conversions([file for file in files if file.exists()], damage)
