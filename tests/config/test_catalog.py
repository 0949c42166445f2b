import pytest

from harness.config.catalog import load_catalog
from harness.core.errors import UsageError
from harness.core.model import Model


def catalog_of(folder, text):
    (folder / "catalog.yaml").write_text(text)
    return load_catalog(folder / "catalog.yaml")


def test_the_users_catalog_overrides_the_shipped_one_by_name(tmp_path):
    catalog = catalog_of(tmp_path, "models: {ocr_rec: ours/rec.onnx}\nbuilds: {app: intree@0.1}")
    assert [export.path for export in catalog.model("ocr_rec").exports.values()] == [
        tmp_path / "ours/rec.onnx"
    ]
    assert catalog.model("shufflenet_v2").exports["onnx"].builtin
    assert catalog.builds["app"] == "intree@0.1"


def test_a_catalog_in_the_current_folder_is_found(tmp_path, monkeypatch):
    catalog_of(tmp_path, "models: {ours: a.onnx}")
    monkeypatch.chdir(tmp_path)
    assert load_catalog(None).model("ours").name == "ours"


def test_a_file_or_a_folder_is_a_model_of_its_name(tmp_path):
    (tmp_path / "rec.v2").mkdir()
    (tmp_path / "det.onnx").touch()
    catalog = load_catalog(None)
    assert catalog.model(str(tmp_path / "rec.v2")).name == "rec.v2"
    assert catalog.model(str(tmp_path / "det.onnx")).name == "det"


def test_a_mistyped_name_or_path_gets_the_nearest_one(tmp_path):
    (tmp_path / "det.onnx").touch()
    with pytest.raises(UsageError, match='Did you mean "ocr_rec"'):
        load_catalog(None).model("ocr-rec")
    with pytest.raises(UsageError, match=r'Did you mean ".*/det\.onnx"'):
        load_catalog(None).model(str(tmp_path / "dte.onnx"))


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        ("{source: a.onnx, shape: {x: [1]}}", 'Did you mean "shapes"'),
        ("{shapes: {x: [1]}}", "give either source"),
        ("{source: {path: a, hub: b/c}}", "exactly one of"),
        ("{source: {hub: b/c}}", "hub and files go together"),
        ("{source: a, samples: [{label: b}]}", "give either input"),
        ("{source: a, task: ocr}", "classification, mask, text"),
        ("{source: a, tolerance: {relative: -1}}", "greater than or equal to 0"),
        ("{source: a, pixels: {mean: [1, 2]}}", "one for each of the three channels"),
        ("{source: a, pixels: {std: 0}}", "greater than 0"),
        ("{source: a, values: {sr: 16k}}", "'16k' is not a number"),
        ("{source: a, values: {ids: 9..1}}", "starts with its lower end"),
    ],
)
def test_a_wrong_entry_is_named_with_its_line(tmp_path, entry, complaint):
    with pytest.raises(UsageError, match=f"catalog.yaml:2.*{complaint}"):
        catalog_of(tmp_path, f"models:\n  ours: {entry}\n")


def test_an_entry_survives_the_store():
    for model in load_catalog(None).models.values():
        assert Model.model_validate_json(model.model_dump_json()) == model


def test_a_builds_path_is_relative_to_the_catalog(tmp_path, monkeypatch):
    (lab := tmp_path / "lab").mkdir()
    (tmp_path / "backend.py").touch()
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match=r'write "\.\./backend\.py" in place of "backend\.py"'):
        catalog_of(lab, "builds: {app: 'python:backend.py'}")
    (lab / "backend.py").touch()
    assert catalog_of(lab, "builds: {app: 'python:backend.py'}").builds["app"] == (
        f"python:{lab}/backend.py"
    )


def test_pixels_take_one_number_for_all_channels(tmp_path):
    entry = "models: {ours: {source: a, pixels: {mean: 0.25, std: [2]}}}"
    pixels = catalog_of(tmp_path, entry).model("ours").pixels
    assert (pixels.mean, pixels.std) == ((0.25,) * 3, (2,) * 3)


def test_an_inputs_value_is_a_number_a_list_or_a_range(tmp_path):
    entry = "models: {ours: {source: a, values: {sr: 16000, size: [640, 0.5], ids: -1..999}}}"
    model = catalog_of(tmp_path, entry).model("ours")
    assert [(it.numbers, it.range) for it in model.values.values()] == [
        ((16000,), None),
        ((640, 0.5), None),
        ((), (-1, 999)),
    ]
    assert Model.model_validate_json(model.model_dump_json()) == model
