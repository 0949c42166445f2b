"""Moved to `harness.formats.intree_cache`."""

from harness.formats.intree_cache import *  # noqa: F403
