"""Renders a template of `templates/` as one self-contained page."""

import marshal
import sys
from collections.abc import MutableMapping
from functools import cache
from pathlib import Path
from types import CodeType

import jinja2
from markupsafe import Markup

from harness.core import figures
from harness.core.cache import cached
from harness.core.digest import file_digest, tree_digest, tree_files
from harness.report import charts, commands, headline, history, wording
from harness.report.links import Links
from harness.report.text import printable

_TEMPLATES = Path(__file__).with_name("templates")


def render(template: str, links: Links, **context: object) -> str:
    """A template extends `base.html`; `parts.html` has the pieces that pages share."""
    return _environment().get_template(template).render(context, links=links)


class _CompiledOnce(jinja2.BaseLoader):
    """Keeps the templates compiled in the cache: to compile them costs more than a short run."""

    def load(
        self,
        environment: jinja2.Environment,
        name: str,
        globals: MutableMapping[str, object] | None = None,
    ) -> jinja2.Template:
        code = _compiled(environment)[name]
        return environment.template_class.from_code(environment, code, globals or {})


@cache
def _compiled(environment: jinja2.Environment) -> dict[str, CodeType]:
    sources = {path.relative_to(_TEMPLATES).as_posix(): path for path in tree_files(_TEMPLATES)}

    def make(folder: Path) -> None:
        codes = {
            name: environment.compile(path.read_text(encoding="utf-8"), name)
            for name, path in sources.items()
        }
        (folder / "code").write_bytes(marshal.dumps(codes))

    key = (tree_digest(_TEMPLATES), file_digest(Path(__file__)), jinja2.__version__, sys.version)
    codes: dict[str, CodeType] = marshal.loads(
        (cached("templates", "report", key, make) / "code").read_bytes()
    )
    return codes


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=_CompiledOnce(),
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
