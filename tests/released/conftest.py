import shutil
import tarfile
from pathlib import Path

import pytest


@pytest.fixture
def released(tmp_path, home):
    """The release's files in the folder where `cli` runs, and its database as the store."""
    with tarfile.open(Path(__file__).with_name("0.1.0.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    shutil.copytree(tmp_path / "home", home, dirs_exist_ok=True)
    return tmp_path
