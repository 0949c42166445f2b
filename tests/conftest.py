import gc
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from harness.core.cache import cache_dir
from harness.store.results import Store
from tests import forked, system_programs

pytest_plugins = ["pytester", "tests.browser", "tests.in_process", "tests.lab_fixtures"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would the programs that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Otherwise NumPy's threads spin for a tenth of a second in each of the hundreds of Pythons started.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")


def pytest_collection_finish():
    gc.freeze()  # the modules stay to the end, so no collection need walk them


@pytest.fixture(scope="session")
def first_home(tmp_path_factory):
    """What each test's home starts as: a database is quicker to copy than to migrate."""
    folder = tmp_path_factory.mktemp("homes") / "first"
    folder.mkdir()
    Store(f"sqlite:///{folder}/results.db").close()
    return folder


@pytest.fixture(autouse=True)
def home(first_home, monkeypatch):
    """Every test has its own database and leases. The cache is shared, so builds stay warm."""
    folder = Path(tempfile.mkdtemp(dir=first_home.parent))
    shutil.copytree(first_home, folder, dirs_exist_ok=True)
    monkeypatch.setenv("HARNESS_HOME", str(folder))
    return folder


@pytest.fixture
def own_cache(tmp_path_factory, monkeypatch):
    """An empty cache, but for the shelves that take minutes to fill. Those are links."""
    cache, shared = tmp_path_factory.mktemp("cache"), cache_dir()
    for shelf in ("programs", "musl", "zig", "intree", "lab", "templates"):
        (shared / shelf).mkdir(exist_ok=True)
        (cache / shelf).symlink_to(shared / shelf)
    monkeypatch.setenv("HARNESS_CACHE", str(cache))
    return cache


@pytest.fixture(scope="session")
def require():
    """Gives the path of a system program, or skips the test and names the program."""
    return system_programs.find


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("HARNESS_NO_SKIPS") and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"{report.longrepr[2]}, and HARNESS_NO_SKIPS is set"
    return report


def pytest_terminal_summary(terminalreporter):
    if terminalreporter.stats.get("skipped"):
        terminalreporter.write_line("On Debian, `sudo .ci/packages` installs what the tests need.")


@pytest.fixture
def cli(tmp_path):
    """Runs the real `harness` command in an empty folder; given an `env`, on a new interpreter."""

    def run(*arguments, cwd=tmp_path, **options):
        words = list(map(str, arguments))
        if options.keys() <= {"input"}:
            done = forked.run(words, cwd, **options)
        else:
            command = [sys.executable, "-m", "harness", *words]
            done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, **options)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run
