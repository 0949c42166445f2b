import csv
import json
import shlex

import pytest

from harness.campaigns.matrix import past
from harness.core.case import Expectation
from harness.core.details import Past
from harness.core.finding import Finding
from harness.core.run import Invocation
from harness.store.results import Store
from tests.records import HOSTILE, record, result, stored
from tests.report.writing import write_report

OLD, NEW = "rt@0.9", "rt@0.10"


def night(outcome):
    known = Expectation(reason="a newer format")
    return [
        result(build=OLD),
        result(outcome, build=NEW, converter=OLD),
        result("refused", build=OLD, converter=NEW, expect=known),
        result(build=NEW),
        result(build=NEW, device="board", emulated=True),
    ]


@pytest.fixture
def folder(tmp_path):
    """The report of a night on which one cell broke."""
    store = Store()
    stored(store, tmp_path / "first", *night("works"), kind="matrix")
    typed = {"invocation": Invocation(suite="my suite.yaml"), "seed": 3}
    now = stored(store, tmp_path / "now", *night("wrong"), kind="matrix", **typed)
    write_report(
        now, past.compare(now.run, now.results, store, past.earlier_nights(store, now.run))
    )
    return now.run.folder


def test_the_page_opens_with_what_changed_and_fits_a_phone(folder, visit):
    page = visit(folder / "index.html")
    assert page.inner_text("h2").startswith("What changed")
    assert page.inner_text(".finding .kind") == "1 newly broken: wrong-output"
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_grid_is_in_the_order_of_versions_and_reads_without_colour(folder, visit):
    grid = visit(folder / "index.html").locator("[data-device=phone] .grid")
    assert grid.locator("[scope=col]").all_text_contents() == ["0.9", "0.10"]
    words = [text[2:] for text in grid.locator(".cell").all_text_contents()]
    assert words == ["works", "WRONGnew", "refusedexpected", "works"]


def test_a_cell_opens_to_its_stages_its_log_and_its_command(folder, visit):
    page = visit(folder / "index.html")
    for _ in range(2):
        page.click(".grid .wrong")
        assert page.inner_text("dialog .stages .bad") == "compare"
        page.wait_for_selector("dialog[open]")
        assert "E a log line" in page.inner_text("dialog")
        command = shlex.split(page.inner_text("dialog .command pre"))
        page.keyboard.press("Escape")
        page.wait_for_url("**#")
    assert command == [
        *("harness", "matrix", "--suite", "my suite.yaml", "--seed", "3", "--device", "phone"),
        *("--cell", f"phone/rec/{NEW}/once,converter={OLD}"),
    ]


def test_filters_narrow_the_grids(folder, visit):
    page = visit(folder / "index.html")
    page.select_option("[name=show]", label="unexpected")
    assert page.inner_text("output") == "1 cell"
    assert page.is_hidden("[data-device=board]")
    page.select_option("[name=show]", label="all cells")
    page.select_option("[name=device]", "board")
    assert page.is_hidden("[data-device=phone]") and page.is_visible("[data-device=board]")


def test_the_history_shows_each_cell_over_the_nights(folder, visit):
    page = visit(folder / "history.html")
    changed, steady = page.locator(".strips").all()
    assert [text[2:] for text in changed.locator(".cell").all_text_contents()] == ["works", "WRONG"]
    assert steady.locator(".cell[style$='span 2']").count() == 4


def test_every_form_marks_the_emulated_device(folder):
    for name in ("index.html", "history.html", "junit.xml"):
        assert "board" in (text := (folder / name).read_text()) and "(emulated)" in text
    assert "## rec on board (emulated)" in (folder / "summary.md").read_text()
    rows = list(csv.DictReader((folder / "matrix.csv").read_text().splitlines()))
    assert [row["emulated"] for row in rows] == ["false"] * 4 + ["true"]
    assert [row["change"] for row in rows] == ["", "newly-broken", "", "", ""]


def test_the_summary_has_the_changes_and_the_rules(folder):
    summary = json.loads((folder / "summary.json").read_text())
    assert [change["kind"] for change in summary["changes"]] == ["newly-broken"]
    assert f"Files from converter {NEW} need runtime {NEW} or later." in str(summary["rules"])


def test_text_stays_text_in_every_form(tmp_path, visit):
    found = Finding(kind="=1+1", message=HOSTILE, evidence=[HOSTILE])
    cell = result("wrong", device=HOSTILE, model="=cmd()", build=HOSTILE, findings=[found])
    page = visit(write_report(record(tmp_path, cell, kind="matrix"), Past()))
    page.click(".grid .cell")
    page.wait_for_selector("dialog[open]")
    assert "<img src=x" in page.inner_text("dialog pre")
    assert page.locator("img").count() == 0
    markdown = (tmp_path / "summary.md").read_text()
    assert r"\<img" in markdown and r"\|\`\*\[a\](b)" in markdown and " <img" not in markdown
    (row,) = csv.DictReader((tmp_path / "matrix.csv").read_text().splitlines())
    assert (row["model"], row["findings"]) == ("'=cmd()", "'=1+1")


def test_a_run_killed_before_its_first_cell_has_a_report(tmp_path, visit):
    page = visit(write_report(record(tmp_path, kind="matrix", ended=None), Past()))
    assert page.inner_text("h1") == "No verdict"
