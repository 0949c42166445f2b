import pytest

from harness.core.errors import UsageError
from harness.core.model import Model
from harness.models.datasets import is_labelled, label_files
from harness.models.datasets.listing import FEW, listed


def lay_out(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def rows(folder, sample=".", task="classification"):
    found = listed(Model(name="m", task=task, samples=[folder / sample])).rows
    return [(row.path.relative_to(folder).as_posix(), row.label) for row in found]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("rec_gt.txt", "test/a 1.JPG\tTOTAL, 12\ntest/b.png\t7\n"),
        ("test.txt", "a 1.JPG TOTAL, 12\nb.png 7"),
        ("any.txt", "\ufeffa 1.JPG\tTOTAL, 12 \r\n\r\n# later\r\nb.png\t7\r\n"),
        ("windows.txt", "test\\a 1.JPG\tTOTAL, 12\ntest\\b.png\t7\n"),
        ("sheet.csv", 'file,label\n"a 1.JPG","TOTAL, 12"\nb.png,7,\n,\n'),
        ("sheet.csv", "file;label\na 1.JPG;TOTAL, 12\nb.png;7\n"),
        ("sheet.txt", 'Lines\n\n"file"\t"label"\n"a 1.JPG"\t"TOTAL, 12"\nb.png\t7\tchecked\n'),
        ("test/Label.txt", "test/a 1.JPG\tTOTAL, 12\ntest/b.png\t7\n"),
    ],
)
def test_a_label_file_is_read_however_it_was_saved(tmp_path, name, text):
    lay_out(
        tmp_path, {name: text, "test/a 1.JPG": "", "test/b.png": "", "notes.txt": "see b.png now"}
    )
    expected = [("test/a 1.JPG", "TOTAL, 12"), ("test/b.png", "7")]
    assert rows(tmp_path, name) == rows(tmp_path, name.rpartition("/")[0]) == expected


def test_folders_are_classes(tmp_path):
    lay_out(tmp_path, {"n02/b.JPEG": "", "n01/a.JPEG": "", "n01/._a.JPEG": ""})
    assert rows(tmp_path) == [("n01/a.JPEG", "0"), ("n02/b.JPEG", "1")]


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({"val.txt": "a.png 1\nb.png\n"}, r"val\.txt:2: 'b\.png' should be"),
        ({"val.txt": "gone.png 1"}, r"val\.txt:1: there is no .*gone\.png.*label_file: val\.txt"),
        ({"val.txt": "a.png 1", "train.txt": "a.png 1"}, r"several label files \(train\.txt, val"),
        ({"val.txt": "a.png\té".encode("utf-16")}, "is not UTF-8"),
        ({"val.txt": "a.png 1\n" * 4}, "lists over 3 samples"),
    ],
)
def test_a_wrong_label_file_is_named(tmp_path, monkeypatch, files, complaint):
    monkeypatch.setattr(label_files, "MOST_SAMPLES", 3)
    lay_out(tmp_path, {"a.png": "", **files})
    with pytest.raises(UsageError, match=complaint):
        rows(tmp_path)


def test_a_label_file_needs_a_task(tmp_path):
    lay_out(tmp_path, {"a.png": "", "val.txt": "a.png 1"})
    with pytest.raises(UsageError, match="no `task`"):
        rows(tmp_path, task=None)


def test_other_cases_take_a_seeded_few(tmp_path):
    lay_out(tmp_path, {"0.png": "", "val.txt": "".join(f"{n}.png 1\n" for n in range(3000))})
    model = Model(name="m", task="classification", samples=[tmp_path])
    listing = listed(model)
    assert is_labelled(model)
    assert not is_labelled(model.but(samples=[tmp_path / "0.png"]))
    assert len(listing.few(0)) == FEW
    assert listing.few(0) == listing.few(0) != listing.few(1)
