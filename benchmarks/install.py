"""Installs the last commit as its users do, each time into an empty folder, and uses it there.

    python -m benchmarks.install [--python PATH] [wheel] [sdist] [git] [air-gap]

It needs the network, git and bash. The air gap has a cache of its own, and the others share yours.
"""

import argparse
import json
import os
import pty
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]
STRESS = "harness stress --device local --model ocr_rec --duration 2s"
PYTEST = "harness lab run -- pytest suites/ --harness-device pixel8 --harness-duration 2s"


class Place:
    """A user's empty folder, with an environment of its own beside it."""

    def __init__(self, root, python):
        self.root, self.work, self.prefix = root, root / "my 项目", []
        self.work.mkdir(parents=True)
        subprocess.run([python, "-m", "venv", root / "venv"], check=True)
        self.environment = os.environ | {
            "PATH": f"{root}/venv/bin{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": "",
            "PIP_NO_COMPILE": "0",  # pip's way to say yes: it would take longer than all the rest
            "HARNESS_HOME": str(root / "home"),
        }

    def run(self, command, status=0):
        began = time.monotonic()
        done = subprocess.run(
            [*self.prefix, "bash", "-ec", command],
            cwd=self.work,
            env=self.environment,
            capture_output=True,
            text=True,
        )
        said = done.stdout + done.stderr
        print(f"{time.monotonic() - began:5.0f} s  {command}", flush=True)
        assert done.returncode == status, said[-3000:]
        assert not any(mark in said for mark in ("Traceback", "\x1b", "Warning:")), said[-3000:]
        return done.stdout

    def report(self, command):
        out = self.work / f"reports/{len(list(self.work.glob('reports/*')))}"
        cases = json.loads(self.run(f"{command} --json --out reports/{out.name}"))["cases"]
        assert (out / "index.html").exists() and any(case["status"] == "pass" for case in cases)

    def on_a_terminal(self, command, **variables):
        ours, theirs = pty.openpty()
        ends = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
        environment = self.environment | {"TERM": "xterm", "NO_COLOR": ""} | variables
        with subprocess.Popen(command, shell=True, cwd=self.work, env=environment, **ends):
            os.close(theirs)
            shown = b""
            with suppress(OSError):  # how a terminal says that its program has ended
                while piece := os.read(ours, 4096):
                    shown += piece
        os.close(ours)
        return shown


def from_init_to_reports(place):
    place.run("harness init")
    place.report(STRESS)
    place.report("harness matrix --device local")


def with_pytest_on_the_phone(place):
    place.run("pip install --quiet pytest pytest-xdist")
    assert "1 passed" in place.run(f"{PYTEST} -k 'stress.yaml and steady'")
    (place.work / "suites/test_mine.py").write_text(
        "import os, pytest\n"
        "@pytest.mark.harness\n"
        "@pytest.mark.parametrize('lanes', [1, 2])\n"
        "def test_mine(stress, lanes):\n"
        "    stress(lanes=lanes)\n"
        "    assert lanes == 1 or os.path.exists('fixed')\n"
    )
    assert "1 failed" in place.run(f"{PYTEST} -n 2 -k 'not nightly.yaml'", status=1)
    assert "1 passed" in place.run(f"touch fixed; {PYTEST} --lf")


def in_a_shell(place):
    place.run("HOME=$PWD harness --install-completion; :")
    completed = place.run(
        ". .bash_completions/harness.sh; COMP_WORDS=(harness stress --dur) COMP_CWORD=2\n"
        '_harness_completion harness; echo "${COMPREPLY[@]}"'
    )
    assert completed == "--duration\n"
    for command in (f"{STRESS} --scenario steady", "harness stress --device none --model none"):
        for variables, coloured in (({}, True), ({"NO_COLOR": "1"}, False)):
            shown = place.on_a_terminal(command, **variables)
            assert bool(re.search(rb"\x1b\[[\d;]*[39]\d[\d;]*m", shown)) == coloured, shown


def wheel(place, clone):
    place.run(f"pip wheel --quiet --no-deps --wheel-dir .. {clone}")
    place.run("pip install --quiet ../harness-*.whl")
    from_init_to_reports(place)
    with_pytest_on_the_phone(place)
    in_a_shell(place)


def sdist(place, clone):
    place.run(f"pip install --quiet build; python -m build --sdist --outdir .. {clone}")
    place.run("pip install --quiet ../harness-*.tar.gz")
    from_init_to_reports(place)


def git(place, clone):
    place.run(f"pip install --quiet git+file://{clone}")
    from_init_to_reports(place)
    with_pytest_on_the_phone(place)
    place.run("XDG_CACHE_HOME=$PWD/.. .harness/run harness --version")  # as the nightly job does


def air_gap(place, clone):
    """The steps of docs/install.md. Inside, there is nothing but loopback."""
    place.environment["HARNESS_CACHE"] = str(place.root / "cache")
    theirs = f"{STRESS} --build paddlelite@2.14rc0 --scenario steady"
    install = "pip install --quiet --no-index --find-links ../wheels harness"
    place.run(f"pip wheel --quiet --wheel-dir ../wheels {clone}; {install}")
    place.run(f"{theirs}; harness lab setup")
    place.run("tar -C .. -cf ../cache.tar cache; rm -r ../cache ../home reports")
    place.run("python -m venv --clear ../venv; tar -C .. -xf ../cache.tar")
    loopback = 'ip link set lo up && exec "$@"'
    place.prefix = ["unshare", "--map-root-user", "--net", "sh", "-c", loopback, "-"]
    place.run(f"{install}; harness init")
    place.report(STRESS)
    place.report(theirs)
    place.report("harness lab run -- harness stress --device pixel8 --model ocr_rec --duration 2s")


WAYS = {"wheel": wheel, "sdist": sdist, "git": git, "air-gap": air_gap}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ways", nargs="*", default=list(WAYS))
    parser.add_argument("--python", default=sys.executable)
    arguments = parser.parse_args()
    for name in arguments.ways:
        with tempfile.TemporaryDirectory() as scratch:
            clone = Path(scratch, "clone")
            subprocess.run(["git", "clone", "--quiet", CHECKOUT, clone], check=True)
            place = Place(Path(scratch, name), arguments.python)
            print(f"{name}, on {place.run('python --version')}", end="")
            WAYS[name](place, clone)
