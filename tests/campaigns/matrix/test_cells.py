import pytest

from harness.campaigns.matrix.cells import cells_of, matching, shard
from harness.config.catalog import load_catalog
from harness.config.matrix import MatrixSuite
from harness.config.reader import read
from harness.core.device import Device
from harness.core.errors import UsageError

AXES = "matrix: {model: ocr_rec, converter: [rt@2.9, rt@2.10], runtime: [rt@2.9, rt@2.10]}\n"


@pytest.fixture
def cells(tmp_path):
    def of(text, lab=("local",), **chosen):
        (tmp_path / "suite.yaml").write_text(text)
        lab = {name: Device(name=name, transport="local", tags=name.split("-")[1:]) for name in lab}
        return cells_of(
            read(tmp_path / "suite.yaml", MatrixSuite),
            tmp_path / "suite.yaml",
            load_catalog(),
            lab,
            **chosen,
        )

    return of


def pairs(cells):
    return [(cell.converter or cell.build, cell.build) for cell in cells]


def test_cells_are_the_product_of_the_axes_on_every_device(cells):
    found = cells(AXES, lab=("a", "b"))
    assert len(found) == 8 and {cell.device for cell in found} == {"a", "b"}
    assert pairs(found)[-1] == ("rt@2.10", "rt@2.10")


def test_an_include_outranks_an_exclude_and_inherits_the_other_axes(cells):
    rules = """
exclude: [{converter: "rt@2.1*"}]
include: [{converter: rt@2.10, runtime: rt@2.10}, {converter: own, runtime: other}, {}]
"""
    assert pairs(cells(AXES + rules.replace(", {}", ""))) == [
        *[("rt@2.9", "rt@2.9"), ("rt@2.9", "rt@2.10")],
        *[("rt@2.10", "rt@2.10"), ("other", "other")],
    ]
    assert len(cells(AXES + rules)) == 5


def test_expectations_and_adjustments_reach_only_their_cells(cells):
    found = cells(
        AXES + "expect: [{converter: rt@2.10, runtime: rt@2.9, reason: too new}]\n"
        "adjust: [{runtime: rt@2.10, stress: 2s, shapes: {x: 1x3x48x64}}]"
    )
    assert [bool(cell.expect) for cell in found] == [False, False, True, False]
    assert [cell.scenario.duration for cell in found] == [0, 2, 0, 2]
    assert found[1].shapes == {"x": (1, 3, 48, 64)}


def test_a_stress_brings_its_other_models(cells):
    cell, *_ = cells(AXES + "stress: {duration: 1s, lanes: 2, models: [shufflenet_v2]}")
    assert [model.name for model in cell.beside] == ["shufflenet_v2"]


def test_a_chosen_name_narrows_the_suite_or_joins_its_axis(cells):
    text = "matrix: {model: ocr_rec, device: a}\ninclude: [{device: b, threads: 2}]"
    lab = ("a", "b", "c")
    assert [(c.device, c.threads) for c in cells(text, lab, devices=["b"])] == [("b", 2)]
    (cell,) = cells(text, lab, devices=["c"], models=["shufflenet_v2"])
    assert (cell.device, cell.model.name) == ("c", "shufflenet_v2")


def test_shards_share_out_every_cell_once(cells):
    found = cells(AXES, lab=("a", "b"))
    assert [cell for n in (1, 2, 3) for cell in shard(found, f"{n}/3")] == found
    for wrong in ("0/3", "4/3", "half", "1/9"):
        with pytest.raises(UsageError, match="--shard"):
            shard(found, wrong)


def test_a_cell_is_chosen_by_its_id(cells):
    found = cells(AXES)
    assert matching(found, [found[0].id]) == found[:1]
    assert matching(found, ["*converter=*"]) == found[1:3]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("matrix: {model: ocr_rek}", 'Did you mean "ocr_rec"'),
        ("matrix: {model: ocr_rec, device: locl}", 'Did you mean "local"'),
        ("matrix: {model: ocr_rec, export: onx}", 'Did you mean "onnx"'),
        ("matrix: {model: ocr_rec, runtimes: a}", 'Did you mean "runtime"'),
        ("matrix: {runtime: a}", "no cell"),
        (AXES + "expect: [{runtime: rt@2.9}]", 'add the key "reason"'),
        (f"matrix: {{model: {list(range(400))}, runtime: {list(range(400))}}}", "160,000 cells"),
    ],
    ids=lambda value: value[:40],
)
def test_a_mistake_is_named(cells, text, words):
    with pytest.raises(UsageError, match=words):
        cells(text)


def test_a_rule_that_names_no_build_of_the_matrix_is_warned_of(cells, caplog):
    cells(AXES + "exclude: [{runtime: rt@2.1}]")
    assert 'Did you mean "rt@2.10"' in caplog.text


def test_a_rule_names_devices_by_tag(cells):
    suite = "matrix: {model: ocr_rec}\nexclude: [{device: 'all:slow'}, {device: 'all:absent'}]"
    assert [cell.device for cell in cells(suite, lab=("a-slow", "b-fast"))] == ["b-fast"]


def test_an_unknown_cache_origin_is_refused(cells):
    with pytest.raises(UsageError, match='Did you mean "host"'):
        cells("matrix: {model: ocr_rec, cache: hots}")
