from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from harness.cli import options


def command(
    folder: Annotated[Path, Argument(metavar="DIR", help="Your repository.")] = Path(),
    models: Annotated[
        list[str] | None,
        Option("--model", metavar="NAME|PATH", help="A model that you ship. May be repeated."),
    ] = None,
    builds: Annotated[
        list[str] | None,
        Option(
            "--build",
            metavar="SPEC",
            help="The runtime that you ship; repeat it for others to try each night.  "
            "[default: that of the model's format]",
        ),
    ] = None,
    input_shape: options.InputShape = None,
) -> None:
    """Write a starter devices.yaml, suites, a CI workflow and editor schemas.

    With --model or --build, the catalog, the nightly matrix and the policy are about those. Your
    own files are kept. Run it again after an upgrade, to renew the schemas.
    """
    import shlex

    from harness.campaigns.starting import project_of
    from harness.campaigns.target import Target
    from harness.config.starter import (
        RUNNER,
        Action,
        catalog_file,
        catalog_of,
        requirement,
        write_starter,
    )

    project = None
    if models or builds or input_shape:
        shapes = Target.of(device=(), input_shape=input_shape).input_shape
        project = project_of(catalog_of(folder), models or [], builds or [], shapes)
    actions = write_starter(folder, project)
    for path, action in actions.items():
        remark = " (it is yours, and differs from the starter's)" * (action == Action.DIFFERS)
        echo(f"{'wrote' if action == Action.WROTE else 'kept '} {path}{remark}")
    if actions[folder / RUNNER] == Action.WROTE and not requirement():
        echo(f"\nFor CI, say in {RUNNER} where pip finds harness.")
    flags = ["--model", "ocr_rec"]
    if project:
        if not project.is_in(catalog_of(folder)):
            own = catalog_file(folder)
            echo(f"\nAdd this to {own}:\n\n{project.catalog(own.parent)}", nl=False)
        for model in project.models:
            for name in model.open_inputs:
                echo(f"\nGive the shape of {model.name}'s input {name!r} in the catalog.")
        flags = ["--model", project.models[0].name, "--build", project.models[0].builds[0]]
    there = f"cd {shlex.quote(str(folder))} && " if folder != Path() else ""
    echo(f"\nNext: {there}harness stress --device local {shlex.join(flags)}")
