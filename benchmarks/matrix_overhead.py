"""What the harness adds to a warm cell: the cell's wall time, less the runtime's own calls.

Run: harness lab run -- python -m benchmarks.matrix_overhead local pixel8 arm64-board armv7-board
"""

import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from harness.campaigns.session import Settings, open_session
from harness.campaigns.target import Target
from harness.core.result import Result, Status
from harness.core.scenario import ONCE

CELLS = 20


def runtime_ms(result: Result) -> float:
    """A lower bound, so that the harness is charged for whatever is in doubt."""
    calls = (result.metrics.load, result.metrics.latency)
    return sum(each.count * each.min for each in calls if each)


def main() -> None:
    print("device          cell ms  runtime ms  added ms: median  least")
    with tempfile.TemporaryDirectory() as scratch:
        for device in sys.argv[1:] or ["local"]:
            target = Target(device=(device,), model="ocr_rec", input_shape={"x": (1, 3, 48, 32)})
            with open_session("overhead", Settings(out=Path(scratch, device))) as session:
                (cell,) = target.cases(session, ONCE)
                session.execute([cell])  # builds, converts, connects and stages
                times = []
                for repeat in range(1, CELLS + 1):
                    began = time.perf_counter()
                    (result,) = session.execute([cell.but(repeat=repeat)])
                    times.append(((time.perf_counter() - began) * 1000, runtime_ms(result)))
                    assert result.status is Status.PASS, result.findings
                session.finish()
            wall, own = map(median, zip(*times, strict=True))
            added = [whole - part for whole, part in times]
            print(f"{device:14} {wall:8.0f} {own:11.0f} {median(added):17.0f} {min(added):6.0f}")


if __name__ == "__main__":
    main()
