"""The user's samples in bulk: folders, label files, and the accuracy case's batches."""

from harness.models.datasets.listing import is_labelled

__all__ = ["is_labelled"]
