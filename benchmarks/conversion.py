"""The peak resident memory of `harness opt` on models with 1 GB of float32 weights.

Run: python -m benchmarks.conversion [FORM]...      (needs 5 GB of memory, and 3 GB in TMPDIR)
"""

import sys
import tempfile
import time
from pathlib import Path

from tests.runtime.opt.large_models import FORMS, harness_opt, weights

TARGET = 300e6
SHAPES = {"1 tensor": (16384, 1), "1024 tensors": (512, 1024)}
FLAGS = {
    "float32": [],
    "int8, 256M": ["--quant_model=true", "--quant_type=QUANT_INT8", "--max-memory=256M"],
}


def main(forms: list[str]) -> int:
    print(f"{'source':16}{'weights':14}{'written as':12}{'file':>9}{'peak':>9}{'time':>8}")
    worst = 0
    for shape, sizes in SHAPES.items():
        made = weights(*sizes)
        for form in forms:
            with tempfile.TemporaryDirectory() as folder:
                FORMS[form](made, Path(folder))
                for name, flags in FLAGS.items():
                    start = time.monotonic()
                    status, peak, errors = harness_opt(folder, *flags)
                    if status:
                        sys.exit(errors)
                    size, worst = Path(folder, "out.nb").stat().st_size, max(worst, peak)
                    figures = f"{size / 1e6:6.0f} MB{peak / 1e6:6.0f} MB"
                    print(f"{form:16}{shape:14}{name:12}{figures}{time.monotonic() - start:6.1f} s")
    print(f"highest peak {worst / 1e6:.0f} MB; the target is under {TARGET / 1e6:.0f} MB")
    return worst >= TARGET


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or list(FORMS)))
