import subprocess
import sys

import pytest

import harness
from tests import toy


def test_results_come_as_frames_now_and_later(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = harness.stress(
        "local",
        toy.model(tmp_path)[1],
        build=toy.backend(tmp_path, "y += 1")[1],
        input_shape={"x": (1, 8)},
        scenario="steady",
        duration="50ms",
        out="run",
    )
    assert (done.verdict, done.exit_code, done.folder) == ("fail", 1, tmp_path / "run")
    assert list(done.cases["status"]) == ["fail"]
    assert done.cases["latency_ms.p50"].item() > 0
    assert list(done.findings["kind"]) == ["wrong-output"]
    assert harness.results("latest").cases.equals(done.cases)
    assert list(harness.runs()["verdict"]) == ["fail"]


@pytest.mark.parametrize(
    ("mistake", "said"),
    [({"thread": 2}, 'Did you mean "threads"'), ({"duration": "soon"}, "like 30s")],
)
def test_a_mistake_is_a_usage_error(mistake, said):
    with pytest.raises(harness.UsageError, match=said):
        harness.stress("local", "ocr_rec", **mistake)


def test_every_public_name_is_there():
    assert all(getattr(harness, name) for name in harness.__all__)


def test_help_imports_nothing_heavy():
    script = "import sys; from harness.cli import application; application(); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "typer" in loaded
    assert not loaded & {"numpy", "pandas", "pydantic", "sqlalchemy", "paramiko", "jinja2"}
