"""`harness opt`: the converter has its own parser, since released versions run it too."""

import typer

SETTINGS = {
    "add_help_option": False,
    "context_settings": {"allow_extra_args": True, "ignore_unknown_options": True},
}


def command(context: typer.Context) -> None:
    """Convert a Paddle or ONNX model, with the flags of paddle_lite_opt."""
    from harness.runtime.opt.command import main

    raise typer.Exit(main(context.args))
