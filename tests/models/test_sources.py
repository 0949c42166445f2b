import json
import shutil
import struct

import numpy as np
import onnx
import pytest

from harness.config.catalog import load_catalog
from harness.core.errors import LabError, NotApplicableError, StageError, UsageError
from harness.core.model import Export, Format, Model
from harness.models import hub
from harness.models.sources import source
from harness.runtime.opt.readers import paddle_messages
from tests import ppocr
from tests.tiny_models import onnx_file


def at(path):
    return load_catalog(None).model(str(path))


def test_content_decides_the_format_whatever_the_name(tmp_path):
    (tmp_path / "page.onnx").write_text("<!DOCTYPE html>")
    assert source(at(onnx_file(tmp_path, name="model.bin"))).format == Format.ONNX
    assert source(at(tmp_path / "page.onnx")).format == Format.ARTIFACT


def test_a_paddle_folder_gives_its_program_and_its_weights():
    found = source(at(ppocr.paddle_folder("cls")))
    assert (found.format, found.params.name) == (Format.PDMODEL, "inference.pdiparams")


def test_a_weight_in_a_file_of_its_own_is_part_of_the_model(tmp_path):
    program = paddle_messages.Program()
    block = program.blocks.add(index=0, parent=-1)
    described = block.variables.add(name="conv1_weights", persistable=True).type.dense.tensor
    described.dtype, described.sizes[:] = 5, [1]
    (tmp_path / "__model__").write_bytes(program.SerializeToString())
    description = described.SerializeToString()
    front = struct.pack("<IQII", 0, 0, 0, len(description)) + description
    (tmp_path / "conv1_weights").write_bytes(front + b"old.")
    before = source(at(tmp_path))
    (tmp_path / "conv1_weights").unlink()
    (tmp_path / "conv1_weights").write_bytes(front + b"new.")
    assert source(at(tmp_path)).sha256 != before.sha256
    assert before.companions == (tmp_path / "conv1_weights",)


@pytest.mark.parametrize(
    ("kept", "complaint"),
    [(None, r"keeps its weights in .*m\.pdiparams"), (-9, r"m\.pdiparams: the file is cut short")],
)
def test_weights_that_are_missing_or_cut_are_the_users_to_mend(tmp_path, kept, complaint):
    folder = ppocr.paddle_folder("cls")
    shutil.copy(folder / "inference.pdmodel", tmp_path / "m.pdmodel")
    if kept:
        (tmp_path / "m.pdiparams").write_bytes((folder / "inference.pdiparams").read_bytes()[:kept])
    with pytest.raises(UsageError, match=complaint):
        source(at(tmp_path))


def test_a_folder_must_hold_exactly_one_model(tmp_path):
    with pytest.raises(UsageError, match="holds no model"):
        source(at(tmp_path))
    onnx_file(tmp_path, name="a.onnx"), onnx_file(tmp_path, name="b.onnx")
    with pytest.raises(UsageError, match=r"several models \(a.onnx, b.onnx\)"):
        source(at(tmp_path))


def test_the_first_export_that_the_converter_reads_is_chosen(tmp_path):
    exports = {"a": onnx_file(tmp_path), "b": ppocr.paddle_folder("cls")}
    model = Model(name="both", exports=exports)
    assert source(model).export == "a"
    assert source(model, None, [Format.PDMODEL]).export == "b"
    with pytest.raises(NotApplicableError, match="reads pdmodel, but a is onnx"):
        source(model, "a", [Format.PDMODEL])


def test_a_hub_model_of_another_format_is_passed_over_without_a_download(monkeypatch):
    monkeypatch.delattr(hub, "fetch")
    with pytest.raises(NotApplicableError, match="is paddle-json"):
        source(load_catalog(None).model("ppocr_v5_rec"), None, [Format.ONNX])


def test_external_weights_move_into_the_model_and_count_towards_its_identity(tmp_path):
    def saved(value):
        graph = "(float[2] x) => (float[2] y) <float[2] w = {0, 0}> { y = Add(x, w) }"
        model = onnx.load(path := onnx_file(tmp_path, graph))
        model.graph.initializer[0].CopyFrom(
            onnx.numpy_helper.from_array(np.float32([value] * 2), "w")
        )
        (tmp_path / "w.data").unlink(missing_ok=True)
        onnx.save(model, path, save_as_external_data=True, location="w.data", size_threshold=0)
        return source(at(path))

    first, second = saved(1), saved(2)
    assert first.sha256 != second.sha256
    assert onnx.load(second.path, load_external_data=False).graph.initializer[0].raw_data


def scripted(folder, code):
    (folder / "export.py").write_text(f"import shutil, sys  # {folder}\n{code}")
    return Model(name="ours", exports={"ours": Export(script=folder / "export.py")})


def test_an_export_script_runs_once_and_again_when_it_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "cache"))
    onnx_file(tmp_path)
    code = "shutil.copy('tiny.onnx', sys.argv[1]); open('runs', 'a').write('x')"
    for edition in (code, code, f"{code}\n"):
        assert source(scripted(tmp_path, edition)).format == Format.ONNX
    assert (tmp_path / "runs").read_text() == "xx"


@pytest.mark.parametrize(
    ("code", "edited"),
    [
        ("import parts.layers", "parts/layers.py"),
        ("sys.path.append('..'); import common", "../common.py"),
        ("open('set' + 'tings').read()", "settings"),
        (
            "import os; os.system('echo > scratch'); open('scratch'); import parts.layers",
            "parts/layers.py",
        ),
        ("import glob; glob.glob('parts/*')", "parts/added.py"),
        ("import ctypes; ctypes.CDLL(None).open('read-in-c.bin'.encode(), 0)", "read-in-c.bin"),
        ("import os; os.path.exists('override.json')", "override.json"),
        ("import os; os.system(sys.executable + ' -c \"import parts.layers\"')", "parts/layers.py"),
    ],
)
def test_an_export_is_made_again_when_anything_that_it_read_changes(
    tmp_path, monkeypatch, code, edited
):
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "cache"))
    (project := tmp_path / "project").joinpath("parts").mkdir(parents=True)
    for name in ("parts/layers.py", "../common.py", "settings", "read-in-c.bin"):
        (project / name).write_text("1")
    onnx_file(project)
    ending = "shutil.copy('tiny.onnx', sys.argv[1]); open('../runs', 'a').write('x')"
    model = scripted(project, f"{code}\n{ending}")
    source(model)
    (project / "notes.txt").write_text("read by nobody")
    source(model)
    assert (tmp_path / "runs").read_text() == "x"
    (project / edited).write_text("22")
    source(model), source(model)
    assert (tmp_path / "runs").read_text() == "xx"


def test_an_edit_made_while_an_export_runs_is_not_missed(tmp_path, monkeypatch):
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "cache"))
    (tmp_path / "layers.py").write_text("name = 'old.onnx'")
    onnx_file(tmp_path)
    editor = """import layers, os, time; time.sleep(0.02); os.system("sed -i s/old/new/ lay*")"""
    model = scripted(
        tmp_path, f"{editor}\nshutil.copy('tiny.onnx', f'{{sys.argv[1]}}/{{layers.name}}')"
    )
    assert [source(model).path.name for _ in range(2)] == ["old.onnx", "new.onnx"]


def test_an_export_follows_a_variable_that_it_reads_and_shows_no_secret(tmp_path, monkeypatch):
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "cache"))
    onnx_file(tmp_path)
    code = "import os; shutil.copy(os.environ['VARIANT'], sys.argv[1])"
    export = scripted(tmp_path, f"{code}\n").exports["ours"].but(env={"SEAL": "marked-secret"})
    model = Model(name="ours", exports={"ours": export})
    monkeypatch.setenv("VARIANT", "tiny.onnx")
    source(model)
    monkeypatch.setenv("VARIANT", "marked-secret")
    with pytest.raises(StageError, match="No such file") as failure:
        source(model)
    assert "marked-secret" not in f"{failure.value} {failure.value.log}"


@pytest.mark.parametrize(
    ("code", "complaint"), [("sys.exit('no GPU')", "status 1: no GPU"), ("", "wrote no model")]
)
def test_a_failed_export_is_a_failure_of_its_stage(tmp_path, code, complaint):
    with pytest.raises(StageError, match=complaint):
        source(scripted(tmp_path, code))


class TestHub:
    EXPORT = Export(hub="timm/resnet18.a1_in1k", files=("config.json",))

    @pytest.fixture(autouse=True)
    def empty_cache(self, tmp_path, monkeypatch):
        monkeypatch.setenv("HARNESS_CACHE", str(tmp_path))

    @pytest.fixture
    def fetched(self):
        try:
            return hub.fetch(self.EXPORT)
        except LabError as error:
            pytest.skip(f"needs the Hugging Face hub: {error}")

    def test_a_file_is_fetched_once(self, fetched, monkeypatch):
        assert json.loads((fetched / "config.json").read_bytes())["architecture"] == "resnet18"
        monkeypatch.delattr(hub, "_download")
        assert hub.fetch(self.EXPORT) == fetched

    def test_a_file_that_differs_from_the_first_fetch_is_refused(self, fetched, home, monkeypatch):
        (record,) = (home / "checksums").iterdir()
        record.write_text(json.dumps({"config.json": "0" * 64}))
        monkeypatch.setenv("HARNESS_CACHE", str(home / "another"))
        with pytest.raises(LabError, match=f"not 0000.*delete {record}"):
            hub.fetch(self.EXPORT)

    def test_a_file_that_differs_from_the_catalog_is_refused(self, fetched):
        with pytest.raises(LabError, match="correct the catalog"):
            hub.fetch(self.EXPORT.but(sha256={"config.json": "0" * 64}))

    def test_a_missing_file_is_a_lab_fault_with_a_cure(self, fetched):
        with pytest.raises(LabError, match="download the files yourself"):
            hub.fetch(self.EXPORT.but(files=("absent.json",)))


@pytest.mark.parametrize("large", ["model.pdmodel", "model.pdiparams"])
def test_a_model_past_the_limit_is_refused_unread(tmp_path, large):
    (tmp_path / "model.pdmodel").touch()
    with (tmp_path / large).open("wb") as sparse:
        sparse.truncate(3 << 30)
    with pytest.raises(UsageError, match="3,221,225,472 bytes, and the limit is 2 GiB"):
        source(at(tmp_path))


def test_a_name_that_no_worker_could_be_told_is_refused(tmp_path):
    with pytest.raises(UsageError, match="a tab or a line break"):
        source(at(onnx_file(tmp_path, name="a\tb.onnx")))
