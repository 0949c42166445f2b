import json

from harness.campaigns.bench.profiles import profiles
from tests.records import metrics, record, result
from tests.report.writing import write_report


def test_the_page_says_which_builds_differ_and_where_the_time_goes(tmp_path, visit):
    (tmp_path / "worker-0.log").write_text(
        "loading\nprofile conv a 2 3000\nprofile conv b 2 3000\nprofile relu c 2 2000\n"
    )
    starts = [
        result(build=build, repeat=round_, metrics=metrics(ms), emulated=True, logs=logs)
        for round_ in range(9)
        for build, ms, logs in (("a", 10, ()), ("b", 10, ()), ("c", 12, ["worker-0.log"]))
    ]
    page = visit(write_report(record(tmp_path, *starts, kind="bench"), profiles(starts, tmp_path)))
    assert page.locator(".reason").all_inner_texts() == [
        "b against a: no difference shown (99% interval 1.000 to 1.000).",
        "c takes 1.20\N{MULTIPLICATION SIGN} the time of a: slower (99% interval 1.200 to 1.200).",
    ]
    assert "(emulated)" in page.inner_text(".verdict")
    assert page.locator(".profile tr").nth(1).inner_text().split() == [
        "conv",
        "2",
        "3.000",
        "75.0%",
    ]
    assert len(json.loads((tmp_path / "summary.json").read_text())["cases"]) == 3
