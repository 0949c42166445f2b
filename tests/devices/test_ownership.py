"""A `workdir` that is full of a user's files, some of them under the harness's own names."""

import shutil
from pathlib import Path
from shlex import quote

import pytest

from harness.core.errors import LabError
from harness.devices.connect import connect
from harness.devices.ownership import MARKER

EVERY = pytest.mark.parametrize("name", ["local", "pixel8", "small-board"])


@pytest.fixture
def files(tmp_path):
    def write(content):
        (tmp_path / content).write_text(content)
        return {"lib/deep/a model": tmp_path / content}

    return write


@EVERY
def test_making_room_spares_look_alikes_copies_and_files_put_among_ours(own, name, files):
    with connect(own(name, max_staged=1)) as connection:
        root = connection.workdir
        first = connection.stage(files("first"))
        copy = f"{root}/staged/{'c' * 24}"
        connection.run(f"cp -r {quote(first)} {quote(copy)}")
        decoys = [
            f"{root}/staged/{'a' * 24}/model",
            f"{root}/staged/{'a' * 24}/{MARKER}",
            f"{root}/staged/{'b' * 24}.0123abcd.part/model",
            f"{root}/staged/{'d' * 24}",
            f"{root}/staged/my * notes/model",
            f"{first}/lib/notes",
        ]
        for decoy in decoys:
            connection.write(decoy, b"mine")
        connection.health()
        connection.stage(files("second"))
        assert connection.read(f"{first}/lib/deep/a model") == b""
        assert connection.read(f"{copy}/lib/deep/a model") == b"first"
        assert [connection.read(decoy) for decoy in decoys] == [b"mine"] * len(decoys)


@EVERY
def test_a_strangers_folder_with_a_bundles_very_name_is_passed_over(own, name, files):
    with connect(own(name)) as connection:
        folder = connection.stage(files("model"))
        connection.run(f"rm -r {quote(folder)}")
        connection.write(f"{folder}/lib/deep/a model", b"mine")
        other = connection.stage(files("model"))
        assert connection.read(f"{other}/lib/deep/a model") == b"model"
        assert connection.read(f"{folder}/lib/deep/a model") == b"mine"
    with connect(own(name)) as connection:
        assert (connection.stage(files("model")), connection.pushed_bytes) == (other, 0)


@EVERY
@pytest.mark.parametrize(
    "change",
    [
        'echo -n MODEL >"$file"',
        'chmod -x "$file"',
        'rm "$file"; ln -s "$PWD/mine/deep/a model" "$file"',
        'rm -r "$folder/lib"; ln -s "$PWD/mine" "$folder/lib"',
    ],
)
def test_a_staged_file_that_changed_is_pushed_again_and_no_link_is_followed(
    own, name, files, change
):
    with connect(own(name)) as connection:
        mine = f"{connection.workdir}/mine/deep/a model"
        connection.write(mine, b"mine")
        folder = connection.stage(files("model"))
        names = f'folder={quote(folder)}; file="$folder/lib/deep/a model"'
        assert not connection.run(f"cd {quote(connection.workdir)}; {names}; {change}").status
        file = f"{connection.stage(files('model'))}/lib/deep/a model"
        assert (connection.read(file), connection.read(mine)) == (b"model", b"mine")
        assert not connection.run(f"test -x {quote(file)}").status


@EVERY
def test_only_folders_that_were_made_here_are_listed_and_removed(own, name):
    with connect(own(name)) as connection:
        ours, root = connection.make_folder("cases", ".deep/file"), f"{connection.workdir}/cases"
        connection.write(f"{ours}/.deep/file", b"ours")
        copy, link, plain = (f"{root}/{letter * 12}" for letter in "abc")
        connection.run(f"cp -r {quote(ours)} {quote(copy)}; ln -s {quote(ours)} {quote(link)}")
        connection.write(f"{plain}/{MARKER}", b"")
        assert connection.own_folders("cases") == [ours]
        for folder in (copy, link, plain, ours):
            connection.remove_folder(folder)
        left = connection.run(f"ls {quote(root)}").text.split()
        assert left == [letter * 12 for letter in "abc"]
        assert connection.read(f"{copy}/.deep/file") == b"ours"


def test_a_users_script_is_neither_run_nor_removed_by_keeping_the_screen_on(own):
    with connect(own("pixel8")) as connection:
        root = connection.workdir
        script = f"echo ran >{quote(root)}/ran\n".encode()
        decoys = [f"{root}/{it}" for it in ("restore.sh", "restore.sh.part", "screen/abc/undo")]
        for decoy in decoys:
            connection.write(decoy, script)
        with connection.awake():
            pass
        assert [connection.read(it) for it in (*decoys, f"{root}/ran")] == [script] * 3 + [b""]


def test_a_file_where_a_folder_must_go_is_named_and_kept(own, files):
    with connect(own("local")) as connection:
        Path(connection.workdir, "staged").write_text("mine")
        with pytest.raises(LabError, match=r"staged.*not the harness's own"):
            connection.stage(files("model"))
        assert Path(connection.workdir, "staged").read_text() == "mine"


def test_a_copy_of_a_whole_workdir_is_its_keepers(own, files, tmp_path):
    with connect(own("local")) as connection:
        connection.make_folder("cases")
        shutil.copytree(connection.workdir, tmp_path / "kept")
    with connect(own("local", workdir=str(tmp_path / "kept"))) as connection:
        assert connection.own_folders("cases") == []
