"""Every file of a run's report, from its record alone."""

from pydantic_core import to_json

from harness.core.details import Past
from harness.core.record import Record
from harness.core.signoff import Signoff
from harness.report.bench import page as bench
from harness.report.cases import as_shown, cases_page
from harness.report.junit import junit
from harness.report.links import Links
from harness.report.matrix import page as matrix
from harness.report.matrix.markdown import markdown
from harness.report.matrix.table import table
from harness.report.signoff import page as signoff
from harness.report.summary import summary

PAGE = "index.html"
SUMMARY = "summary.json"
_ALWAYS = (PAGE, SUMMARY, "junit.xml")
_BY_KIND = {
    "matrix": ("history.html", "summary.md", "matrix.csv"),
    "signoff": ("policy.yaml", "evidence.jsonl"),
}


def report_names(kind: str) -> tuple[str, ...]:
    """What `report_files` writes for a run of this kind."""
    return (*_ALWAYS, *_BY_KIND.get(kind, ()))


def report_files(record: Record, links: Links | None = None) -> dict[str, bytes]:
    """Names and contents. The same record always gives the same bytes."""
    links, details = links or Links(), record.details
    texts = {PAGE: page(record, links)}
    if isinstance(details, Past):
        texts["history.html"] = matrix.history_page(record, details, links)
        texts["summary.md"] = markdown(record, details)
        texts["matrix.csv"] = table(record.results, details)
    if isinstance(details, Signoff):
        texts["policy.yaml"] = details.policy
        texts["evidence.jsonl"] = "".join(f"{it.model_dump_json()}\n" for it in details.evidence)
    return {
        **{name: text.encode() for name, text in texts.items()},
        "junit.xml": junit(as_shown(record)),
        SUMMARY: to_json(summary(record), indent=2) + b"\n",
    }


def page(record: Record, links: Links) -> str:
    """The page that a run's report opens with."""
    if isinstance(record.details, Past):
        return matrix.matrix_page(record, record.details, links)
    if isinstance(record.details, Signoff):
        return signoff.signoff_page(record, record.details, links)
    if record.run.kind == "bench":
        return bench.bench_page(record, links)
    return cases_page(record, links)
