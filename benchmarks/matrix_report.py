"""How the time and memory of a matrix report grow with its cells, and how soon its page opens.

Run: python -m benchmarks.matrix_report  (needs chromium)

The cells are made up: 10 converters by 10 runtimes for each model, a quarter of them failing.
"""

import shutil
import tempfile
import time
import tracemalloc
from itertools import product
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from harness.analysis.matrix.changes import change
from harness.core.details import Past
from harness.core.record import Record
from tests.browser import QUIET
from tests.records import record, result
from tests.report.writing import write_report

NIGHTS = 30


def made_up(cells: int, folder: Path) -> tuple[Record, Past]:
    results, changes, history = [], [], {}
    for model, converter, runtime in product(range(cells // 100), range(10), range(10)):
        cell = {"model": f"m{model}", "converter": f"rt@1.{converter}", "build": f"rt@1.{runtime}"}
        broke = (converter, runtime) == (3, 9)
        now = result(
            "wrong" if broke else "refused" if converter > runtime + 2 else "works", **cell
        )
        before = result(**cell) if broke else now
        results.append(now)
        changes.append(change(before, now, "last night"))
        history[now.case.id] = (before.outcome,) * NIGHTS
    nights = [record(folder, kind="matrix").run for _ in range(NIGHTS)]
    past = Past(
        baseline=nights[-1],
        compared=cells,
        changes=tuple(filter(None, changes)),
        nights=tuple(nights),
        history=history,
    )
    return record(folder, *results, kind="matrix"), past


def seconds_to_open(browser: Browser, path: Path) -> float:
    page = browser.new_page()
    began = time.perf_counter()
    page.goto(path.as_uri())
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    seconds = time.perf_counter() - began
    page.close()
    return seconds


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        seconds_to_open(browser, write_report(*made_up(100, Path(scratch))))  # warms both
        print(" cells   write s     CPU s   peak MB   page MB    open s")
        for cells in (1_000, 10_000):
            matrix = made_up(cells, Path(scratch))
            began, cpu_began = time.perf_counter(), time.process_time()
            page = write_report(*matrix)
            wall, cpu = time.perf_counter() - began, time.process_time() - cpu_began
            tracemalloc.start()
            write_report(*matrix)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            size = page.stat().st_size
            rows.append((wall, cpu, peak / 1e6, size / 1e6, seconds_to_open(browser, page)))
            print(f"{cells:6}", *(f"{figure:9.2f}" for figure in rows[-1]))
    print(" ratio", *(f"{large / small:9.1f}" for small, large in zip(*rows, strict=True)))


if __name__ == "__main__":
    main()
