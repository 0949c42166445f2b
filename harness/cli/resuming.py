"""`harness stress --resume RUN`, with no need to type the run's flags again."""

import shlex

_FLAG = "--resume"


def with_resumed_flags(arguments: list[str]) -> list[str]:
    """A command that says only what to resume gets the flags that the run was started with."""
    _, *words = [word for word in arguments if word != "--json"] or [""]
    words = words[0].split("=", 1) if len(words) == 1 else words
    if len(words) != 2 or words[0] != _FLAG:
        return arguments
    from harness.store.results import Store

    _, *recorded = shlex.split(Store().record(words[1]).run.command)
    if recorded[:1] != arguments[:1]:
        return arguments  # the session says what is wrong
    return [*(word for word in recorded if word != "--json"), *arguments[1:]]
