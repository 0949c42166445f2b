"""harness bisect"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from harness.cli import groups, options

if TYPE_CHECKING:
    from harness.campaigns.bisect.search import Method
    from harness.campaigns.session import Settings
    from harness.campaigns.target import Target

app = typer.Typer(
    help="Find the first bad version, commit, operator or converter pass.", no_args_is_help=True
)


@contextmanager
def method(
    suite: Annotated[str, Option(metavar="NAME|FILE", help="Where --scenario is.")] = "stress",
    scenario: Annotated[
        str | None,
        Option(metavar="NAME", help="The scenario that fails.  [default: each sample once]"),
    ] = None,
    duration: Annotated[
        float, Option(parser=options.seconds, metavar="3s", help="Of each run of --scenario.")
    ] = 3,
    attempts: Annotated[
        int, Option(min=1, metavar="N", help="Runs in which the failure must show at least once.")
    ] = 30,
    confidence: Annotated[
        float, Option(metavar="P", help="That a failure which comes only sometimes was not missed.")
    ] = 0.99,
) -> Iterator["Method"]:
    flags = dict(locals())
    from harness.campaigns.bisect.search import Method

    yield Method(**flags)


@app.command()
@groups.takes(groups.target, method, groups.settings)
def builds(
    target: "Target",
    *,
    good: Annotated[str, Option(metavar="SPEC", help="An older build that works.")],
    bad: Annotated[str, Option(metavar="SPEC", help="A newer build that fails.")] = "intree",
    between: Annotated[
        list[str] | None,
        Option(
            metavar="SPEC",
            help="The builds between, oldest first.  [default: the releases or commits]",
        ),
    ] = None,
    build: Annotated[
        str | None, Option(metavar="SPEC", help="Keep this runtime, and bisect the converter.")
    ] = None,
    method: "Method",
    settings: "Settings",
    as_json: options.Json = False,
) -> None:
    """Find the first bad version or commit."""
    from harness.campaigns.bisect.builds import bisect_builds
    from harness.cli.closing import conclude

    record = bisect_builds(
        target, settings, method, good=good, bad=bad, between=between or (), runtime=build
    )
    conclude(record, as_json=as_json, table=False)


@app.command()
@groups.takes(groups.target, method, groups.settings)
def graph(
    target: "Target", method: "Method", settings: "Settings", as_json: options.Json = False
) -> None:
    """Find the first operator and converter pass at which a model fails, and save that part."""
    from harness.campaigns.bisect.graph import bisect_graph
    from harness.cli.closing import conclude

    conclude(bisect_graph(target, settings, method), as_json=as_json, table=False)
