"""What most commands import and build, done once for all that `tests.forked` starts."""

import gc
from importlib import import_module

from harness.analysis.detectors import detectors
from harness.cli import application
from harness.config.document import Document
from harness.config.suites import SHIPPED
from harness.core.data import Frozen
from harness.formats import file_formats

for name in (
    *("pytest", "onnx", "onnx.reference", "alembic.command", "paramiko", "adbutils"),
    *("harness.cli.closing", "harness.cli.progress", "harness.campaigns.stress"),
    *("harness.campaigns.matrix.run", "harness.campaigns.signoff.campaign"),
    *("harness.campaigns.rewrite", "harness.models.assembly", "sqlalchemy.dialects.sqlite"),
    *("harness.adapters.intree.adapter", "harness.adapters.python.adapter", "harness.runtime.opt"),
    *("onnx.reference.ops._op_list", "harness.models.references", "alembic.config"),
):
    import_module(name)
application(), detectors(), file_formats()
Document(SHIPPED / "catalog.yaml"), Document(SHIPPED / "stress.yaml")

_unbuilt = Frozen.__subclasses__()
while _unbuilt:
    (_kind := _unbuilt.pop()).model_rebuild()
    _unbuilt += _kind.__subclasses__()
gc.freeze()  # or each child would copy the pages that a collection touches
