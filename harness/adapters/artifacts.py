"""From a model to the file that a build loads: which export, which converter, and is it fit?"""

from contextlib import suppress

from harness.adapters.base import Adapter, Conversion, artifact_at
from harness.core.build import Artifact, Build, Precision
from harness.core.errors import LabError, NotApplicableError, StageError
from harness.core.model import Format, Model, Source
from harness.core.versions import same_version
from harness.formats import Inspection, file_format, inspected, is_converted
from harness.models import sources

DEFAULT_BUILD = "intree"


def default_build(model: Model, export: str | None = None) -> str:
    """The build for a model when the user names none: that of its format, if it has one."""
    # A model that cannot be had fails its case, whatever the build.
    with suppress(LabError, NotApplicableError, StageError):
        source = sources.source(model, export)
        if (known := file_format(source.format)) and known.runtime:
            return known.build_for(inspected(source.path)) or DEFAULT_BUILD
    return DEFAULT_BUILD


def source_for(model: Model, export: str | None, build: Adapter, converter: Adapter) -> Source:
    """The named export, or else the model's first that the converter reads or the build loads."""
    readable = [each for each in converter.formats if each != Format.ARTIFACT]
    try:
        return sources.source(model, export, (*readable, *build.loads))
    except sources.WrongFormatError as error:
        if converter.converts or all(map(is_converted, error.offered)):
            raise
        raise NotApplicableError(
            f"{error}. Name a converter with --converter, or give a converted file as the model"
        ) from None


def needs_converter(source: Source, converter: Adapter) -> bool:
    """If not, the converter is left alone, and so is never installed."""
    reads_it = source.format in converter.formats and source.format != Format.ARTIFACT
    return reads_it or not is_converted(source.format)


def check_precision(converter: Adapter, source: Source, precision: Precision) -> None:
    """Raise `NotApplicableError` unless the file has that precision or can be given it."""
    if precision == Precision.FP32 or _makes(converter, source, precision):
        return
    stored = inspected(source.path).precision
    if stored in (precision, None):
        return
    if not needs_converter(source, converter):
        raise NotApplicableError(
            f"{source.path.name} is converted already, as {stored}. "
            f"For {precision}, give the model that it was made from"
        )
    cure = f"Give it a model that is {precision} already"
    if not converter.converts:
        raise NotApplicableError(
            f"{converter.build.spec} loads models unconverted, so it makes no {precision}. {cure}"
        )
    raise NotApplicableError(
        f"the converter of {converter.build.spec} has no {precision}, only "
        f"{', '.join(converter.precisions)}. {cure}"
    )


def check_output(source: Source, build: Adapter, converter: Adapter) -> None:
    """Raise `NotApplicableError` if the converter would write what the build does not load."""
    writes = converter.writes if needs_converter(source, converter) else None
    if writes and not {writes, Format.ARTIFACT} & {*build.loads}:
        raise NotApplicableError(
            f"the converter writes {writes}, which {build.build.spec} does not load"
        )


def converted(source: Source, conversion: Conversion, converter: Adapter) -> Artifact:
    """The source as it is, if it needs no converter."""
    check_precision(converter, source, conversion.precision)
    if not needs_converter(source, converter):
        return artifact_at(source.path).but(companions=source.companions)
    if not _makes(converter, source, conversion.precision):  # the file has that precision already
        conversion = conversion.but(precision=Precision.FP32, calibration=())
    return converter.convert(source, conversion)


def vetted(artifact: Artifact, build: Build, conversion: Conversion) -> Artifact:
    """The artifact with its stamp, its target, its precision, and warnings.

    A damaged file is not refused: what the runtime makes of it is the test.
    """
    found = inspected(artifact.path)
    known = file_format(found.format)
    misfit = known.misfit(found, conversion.abi, conversion.place) if known else ""
    if misfit and known and known.runtime == build.runtime:
        raise NotApplicableError(f"{build.spec} cannot run {artifact.path.name}: {misfit}")
    damage = [found.damage] if found.damage else []
    return artifact.but(
        converter_version=found.converter_version if known and known.stamped else None,
        target=artifact.target or found.target,
        precision=artifact.precision or found.precision,
        warnings=(*artifact.warnings, *damage, *version_warnings(found, build)),
    )


def version_warnings(found: Inspection, build: Build) -> list[str]:
    known, stamp = file_format(found.format), found.converter_version
    if not (known and known.stamped and known.runtime == build.runtime and stamp):
        return []
    if not build.has_version or same_version(stamp, build.version):
        return []
    return [f"version mismatch: the file is from converter {stamp}, the runtime is {build.version}"]


def _makes(converter: Adapter, source: Source, precision: Precision) -> bool:
    converts = converter.converts and needs_converter(source, converter)
    return converts and precision in converter.precisions
