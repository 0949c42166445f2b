"""Moved to `harness.formats`."""

from harness.formats import Inspection, State, inspect_file
from harness.formats.intree_cache import CacheIdentity, cache_identity

__all__ = ["CacheIdentity", "Inspection", "State", "cache_identity", "inspect_file"]
