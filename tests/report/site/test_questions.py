"""People's questions, followed in a browser from the front page, by keyboard alone."""

import pytest
from axe_playwright_python.base import AXE_SCRIPT

from tests.report.site import month

DESK, PHONE = 1280, 360
BROKEN = "det on phone, float32: rt@1.1 \N{RIGHTWARDS ARROW} rt@1.1"
_FOCUSED = """() => {
    const it = document.activeElement;
    return (it.ariaLabel ?? (it.matches("input, select") ? it.name : it.innerText)).trim();
}"""
_AXE_FAULTS = """async () => {
    const { violations } = await axe.run({ resultTypes: ["violations"] });
    return violations.map((it) => [it.id, it.nodes[0].html]);
}"""


class Reader:
    def __init__(self, page, address):
        self.page = page
        page.goto(address)

    def tab_to(self, name):
        for _ in range(60):
            self.page.keyboard.press("Tab")
            if self.page.evaluate(_FOCUSED).startswith(name):
                return
        pytest.fail(f'the keyboard does not reach "{name}" on {self.page.url}')

    def follow(self, name):
        self.tab_to(name)
        self.enter()

    def enter(self):
        with self.page.expect_navigation():
            self.page.keyboard.press("Enter")
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    def reads(self, selector):
        return " ".join(self.page.inner_text(selector).split())


@pytest.fixture(scope="module")
def address(lab_month):
    with month.serving(lab_month.store) as address:
        yield address


@pytest.fixture(scope="module")
def page(chromium):
    return chromium.new_page()


@pytest.fixture(params=[DESK, PHONE])
def reader(request, page, address):
    page.set_viewport_size({"width": request.param, "height": 800})
    return Reader(page, address)


def test_what_broke_since_when_on_which_devices_and_what_now(reader, lab_month):
    good, bad = (night.run.id for night in lab_month.nights[month.BROKE_ON - 1 :][:2])
    reader.follow("What broke?")
    assert reader.reads(".reason").startswith("1 of 8 cells failed on phone: wrong-output.")
    reader.follow(BROKEN)
    assert reader.reads(".onset").startswith(f"It has failed in 3 runs in a row, since {bad}")
    assert f"It last worked in {good}" in reader.reads(".onset")
    assert "Build" in reader.reads(".differences")
    assert reader.reads(".elsewhere tbody") == "board emulated passed phone failed wrong-output"
    assert reader.page.locator(".command pre").all_inner_texts() == [
        "harness matrix --suite nightly --device phone --cell phone/det/rt@1.1/once",
        f"harness investigate {lab_month.nights[-1].run.id} phone/det/rt@1.1/once",
    ]
    widths = "[...document.querySelectorAll('.tensors img')].map((it) => it.naturalWidth)"
    assert reader.page.evaluate(widths) == [64, 64, 64]
    assert "Lane 1 answered page wrongly" in reader.reads(".timeline")
    reader.follow("Compare those two runs")
    assert reader.reads(".reason") == "Of 8 cases in either run: 1 broke; 1 slower; 6 unchanged."


def test_the_history_has_the_newest_night_in_view_and_leads_to_the_first_bad_one(reader, lab_month):
    reader.follow("Since when?")
    newest = reader.page.locator(".bar .wrong").bounding_box()
    assert newest["width"] > 60
    assert newest["x"] + newest["width"] <= reader.page.viewport_size["width"]
    colours = (
        reader.page.locator(cell).first.evaluate("(it) => getComputedStyle(it).color")
        for cell in (".bar .refused", "main .faint")
    )
    assert len(set(colours)) == 1  # an expected refusal is grey
    reader.follow("answered wrongly in 3 runs")
    assert lab_month.nights[month.BROKE_ON].run.id in reader.page.url


def test_can_we_ship_and_what_now(reader, lab_month):
    reader.follow("Can we ship?")
    assert reader.reads("h1") == "No-go"
    assert reader.reads(".next").startswith("Next: Mend the build")
    reader.follow("phone/det/rt@1.1/steady")
    repro = f"harness repro {lab_month.stress.run.id} phone/det/rt@1.1/steady"
    assert reader.reads(":target .command pre >> nth=0") == repro


def test_a_killed_run_is_found_by_its_device(reader, lab_month):
    reader.tab_to("search")
    reader.page.keyboard.type("Tablet")
    reader.enter()
    assert reader.page.locator(".runs tbody tr").count() == 1
    reader.follow(lab_month.killed.run.id)
    assert reader.reads(".reason") == (
        "The run was killed or is still going, with 1 case recorded. "
        "1 of 1 case failed on tablet: native-crash."
    )


def test_a_device_shows_what_fails_on_it_over_time(reader):
    reader.follow("Devices")
    reader.follow("phone")
    assert reader.reads(".reason") == "2 of its 7 cases failed unexpectedly when last tried."


def test_a_benchmark_shows_its_intervals_and_which_way_is_better(reader, lab_month):
    reader.follow(lab_month.bench.run.id)
    assert "1.23\N{MULTIPLICATION SIGN} 1.208 to 1.260 slower than rt@1.0" in reader.reads(
        ".ratios"
    )
    assert "lower is better" in reader.reads("main")


def test_the_printed_signatures_stand_beside_the_decision(chromium, lab_month):
    page = chromium.new_page()
    page.emulate_media(media="print")
    page.goto((lab_month.signoff.run.folder / "index.html").as_uri())
    words = page.inner_text(".signature").split()
    assert (words[0], words[-2:]) == ("No-go:", ["Signed", "Date"])
    assert page.evaluate("getComputedStyle(document.querySelector('.signature')).breakInside") == (
        "avoid"
    )


def test_axe_finds_no_fault_on_any_kind_of_page(page, client, address, lab_month):
    night = lab_month.nights[month.BROKE_ON].run.id
    runs = (lab_month.stress, lab_month.bench, lab_month.signoff)
    paths = [
        *("", "models", "device?name=phone", f"compare?b={night}", "nothing"),
        *(f"runs/{night}/{it}" for it in ("", "history", "files", "case?id=phone/det/rt@1.1/once")),
        *(f"runs/{each.run.id}/" for each in runs),
    ]
    page.goto(f"{address}/runs/{night}/index.html#cell-1")
    page.wait_for_selector("dialog[open]")
    page.evaluate(AXE_SCRIPT)
    faults = page.evaluate(_AXE_FAULTS)
    for number, path in enumerate(paths):
        # Each page once, since a check is slow. Between them they have each width and scheme.
        page.set_viewport_size({"width": (PHONE, DESK)[number % 2], "height": 800})
        page.emulate_media(color_scheme=("light", "dark")[number // 2 % 2])
        page.set_content(client.get(f"/{path}").text)  # unlike a visit, this keeps axe loaded
        faults += [(path, *each) for each in page.evaluate(_AXE_FAULTS)]
    assert faults == []
    page.set_content("<img>")
    assert "image-alt" in dict(page.evaluate(_AXE_FAULTS))
