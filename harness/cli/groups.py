"""Flags that travel together, declared once: a command takes the object that they make."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import wraps
from typing import TYPE_CHECKING, Any

from harness.cli import options
from harness.core.errors import unknown_name

if TYPE_CHECKING:
    from harness.campaigns.session import Settings
    from harness.campaigns.target import Target

Command = Callable[..., None]
Group = Callable[..., AbstractContextManager[object]]


@contextmanager
def target(
    device: options.Device,
    model: options.Model = None,
    build: options.Build = None,
    converter: options.Converter = None,
    export: options.Export = None,
    precision: options.Precision = "fp32",
    place: options.Place = "cpu",
    cache: options.Cache = None,
    threads: options.Threads = 1,
    input_shape: options.InputShape = None,
    input_value: options.InputValue = None,
) -> Iterator["Target"]:
    flags = dict(locals())
    from harness.campaigns.target import Target

    yield Target.of(**flags)


@contextmanager
def settings(
    devices: options.Devices = None,
    catalog: options.Catalog = None,
    out: options.Out = None,
    seed: options.Seed = 0,
    priority: options.Priority = None,
    resume: options.Resume = None,
) -> Iterator["Settings"]:
    from harness.campaigns.session import Settings
    from harness.cli.progress import LiveProgress
    from harness.scheduler.leases.lease import Priority

    if priority and priority.lower() not in list(Priority):
        raise unknown_name("priority", priority, Priority)
    with LiveProgress() as watcher:
        yield Settings(
            devices=devices,
            catalog=catalog,
            out=out,
            seed=seed,
            priority=Priority(priority) if priority else None,
            resume=resume,
            watcher=watcher,
        )


def takes(*groups: Group) -> Callable[[Command], Command]:
    """Show, in place of each parameter that is named after a group, that group's flags.

    A flag that the command declares itself is left out of the group.
    """
    by_name = {group.__name__: group for group in groups}

    def decorate(command: Command) -> Command:
        own = inspect.signature(command).parameters
        members = {
            name: [p for p in inspect.signature(group).parameters.values() if p.name not in own]
            for name, group in by_name.items()
        }

        @wraps(command)
        def expanded(**flags: Any) -> None:
            with ExitStack() as stack:
                for name, group in by_name.items():
                    values = {each.name: flags.pop(each.name) for each in members[name]}
                    flags[name] = stack.enter_context(group(**values))
                command(**flags)

        shown = [
            each.replace(kind=inspect.Parameter.KEYWORD_ONLY)
            for parameter in own.values()
            for each in members.get(parameter.name, [parameter])
        ]
        expanded.__signature__ = inspect.Signature(shown)  # type: ignore[attr-defined]
        expanded.__annotations__ = {each.name: each.annotation for each in shown}
        return expanded

    return decorate
