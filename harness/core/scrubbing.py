"""Cases and results as a record may keep them, and a recorded case made fit to run again."""

from collections.abc import Mapping
from pathlib import Path

from harness.core.case import Case
from harness.core.errors import UsageError
from harness.core.finding import Finding
from harness.core.model import Export, Model
from harness.core.result import Result
from harness.core.secrets import is_salted, redact, salted

_PACKAGE = Path(__file__).parents[1]


def scrubbed_case(case: Case) -> Case:
    """With salted digests for the values of each export's `env`, and no password in a URL."""
    model, *beside = map(_scrubbed_model, (case.model, *case.beside))
    return case.model_copy(update={"model": model, "beside": tuple(beside)})


def scrubbed(result: Result) -> Result:
    """The same for its case, and with no secret in what any program said."""
    artifact = result.artifact
    return result.but(
        case=scrubbed_case(result.case),
        findings=map(_scrubbed_finding, result.findings),
        reason=redact(result.reason),
        warnings=map(redact, result.warnings),
        notes=map(redact, result.notes),
        artifact=artifact and artifact.but(warnings=map(redact, artifact.warnings)),
    )


def restored(case: Case, catalog: Mapping[str, Model]) -> Case:
    """The case with what scrubbing took from it, as the catalog has that now."""
    model, *beside = (_restored_model(each, catalog) for each in (case.model, *case.beside))
    return case.model_copy(update={"model": model, "beside": tuple(beside)})


def _scrubbed_model(model: Model) -> Model:
    if not any(export.env or export.packages for export in model.exports.values()):
        return model
    exports = model.exports | {
        name: export.but(
            env={variable: salted(value) for variable, value in export.env.items()},
            packages=map(redact, export.packages),
        )
        for name, export in model.exports.items()
        # The harness's own scripts are in no catalog, and their variables hold no secret.
        if not (export.script and export.script.is_relative_to(_PACKAGE))
    }
    return model.but(exports=exports)


def _scrubbed_finding(finding: Finding) -> Finding:
    return finding.but(message=redact(finding.message), evidence=map(redact, finding.evidence))


def _restored_model(model: Model, catalog: Mapping[str, Model]) -> Model:
    exports = dict(model.exports)
    for name in [name for name, export in exports.items() if _was_scrubbed(export)]:
        if now := model.name in catalog and catalog[model.name].exports.get(name):
            exports[name] = _restored_export(exports[name], now)
        elif any(map(is_salted, exports[name].env.values())):
            raise UsageError(
                f"a record does not keep the env of {model.name}'s export {name}, and the catalog "
                "has no such export. Give the catalog of that run with --catalog."
            )
    return model if exports == model.exports else model.but(exports=exports)


def _restored_export(kept: Export, now: Export) -> Export:
    packages = {redact(each): each for each in now.packages}
    return kept.but(env=now.env, packages=[packages.get(each, each) for each in kept.packages])


def _was_scrubbed(export: Export) -> bool:
    return any(map(is_salted, export.env.values())) or any("://" in it for it in export.packages)
