"""Models from Hugging Face, checked against the catalog's checksums or those of the first fetch."""

import json
import logging
import os
import shutil
from pathlib import Path

from harness.core.cache import cached, home_dir, slug
from harness.core.digest import file_digest
from harness.core.errors import LabError, UsageError
from harness.core.model import Export
from harness.core.secrets import redact

log = logging.getLogger(__name__)


def fetch(export: Export) -> Path:
    """The folder that holds the export's files. Only the first call uses the network."""
    repository, revision = str(export.hub), export.revision or "main"

    def make(folder: Path) -> None:
        for name in export.files:
            _download(repository, revision, name, folder)
        shutil.rmtree(folder / ".cache", ignore_errors=True)  # the client's own bookkeeping
        _verify(export, folder, f"{repository}@{revision}")

    return cached("hub", repository, (repository, revision, export.files, export.sha256), make)


def _download(repository: str, revision: str, name: str, folder: Path) -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download

    log.info("fetching %s from %s (once)", name, repository)
    try:
        hf_hub_download(repository, name, revision=revision, local_dir=folder)
    except Exception as error:  # the client also lets its HTTP library's errors through
        reason = " ".join(redact(str(error)).split())[:300]
        if type(error).__name__ == "HFValidationError":
            raise UsageError(f'hub: "{repository}" is no repository name. {reason}') from None
        raise LabError(
            f"cannot fetch {name} from the Hugging Face repository {repository}: {reason}\n"
            "Check the name, the network and HF_TOKEN, or download the files yourself and give "
            "their folder as the model.",
            kind="model-missing",
        ) from None


def _verify(export: Export, folder: Path, origin: str) -> None:
    # With the results, not in the cache: it must outlive the files to notice that they changed.
    record = home_dir() / "checksums" / f"{slug(origin)}.json"
    recorded = json.loads(record.read_bytes()) if record.exists() else {}
    found = {name: file_digest(folder / name) for name in export.files}
    for name, digest in found.items():
        expected = export.sha256.get(name) or recorded.get(name, digest)
        if digest != expected.lower():
            cure = "correct the catalog" if name in export.sha256 else f"delete {record}"
            raise LabError(
                f"{name} from {origin} has SHA-256 {digest}, not {expected}. "
                f"If its publisher changed it and you trust the new file, {cure}.",
                kind="model-corrupt",
            )
    record.parent.mkdir(exist_ok=True)
    record.write_text(json.dumps(recorded | found, indent=2))
    log.info("recorded the checksums of %s in %s", origin, record)
