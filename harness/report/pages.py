"""Renders a template of `templates/` as one self-contained page."""

from functools import cache

import jinja2
from markupsafe import Markup

from harness.core import figures
from harness.report import charts, commands, headline, history, wording
from harness.report.links import Links
from harness.report.text import printable


def render(template: str, links: Links, **context: object) -> str:
    """A template extends `base.html`; `parts.html` has the pieces that pages share."""
    return _environment().get_template(template).render(context, links=links)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("harness.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_finalize,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "charts": charts,
        "commands": commands,
        "headline": headline,
        "marks_in": history.marks_in,
        "wording": wording,
    }
    environment.filters |= {
        "number": figures.number,
        "amount": figures.count,
        "plural": figures.plural,
        "size": figures.size,
        "duration": figures.duration,
        "percent": figures.percent,
        "moment": figures.moment,
        "listed": wording.listed,
        "gpus": wording.gpus,
        "build_spec": wording.build_spec,
        "case_title": wording.case_title,
        "cell_label": wording.cell_label,
        "device_label": wording.device_label,
    }
    return environment


def _finalize(value: object) -> object:
    if value is None:
        return figures.UNKNOWN
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
