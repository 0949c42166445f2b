"""What a model or a cache file is, going by its content."""

from harness.adapters.inspection.formats import inspect_file
from harness.adapters.inspection.hcc import CacheIdentity, cache_identity
from harness.adapters.inspection.inspection import FileFormat, Inspection, State

__all__ = ["CacheIdentity", "FileFormat", "Inspection", "State", "cache_identity", "inspect_file"]
