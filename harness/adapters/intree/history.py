"""The in-tree runtime's builds between two of its commits."""

from harness.adapters.intree.trees import commits
from harness.core.errors import UsageError


def commits_between(good: str, bad: str) -> dict[str, str]:
    """Each commit's spec with its subject, oldest first. A bare `intree` is the working tree."""
    start, end = (spec.partition("@")[2] or "HEAD" for spec in (good, bad))
    found = {f"intree@{commit}": subject for commit, subject in commits(start, end).items()}
    if "@" not in bad:
        found[bad] = "the working tree"
    if not found:
        raise UsageError(
            f"git knows no commit after {start} and up to {end} that changes harness/runtime. "
            "Run in the checkout, and give two releases or two commits, the older as --good."
        )
    return {good: "", **found}
