"""The pytest plugin. Until `--harness-device` is given, it adds only its options and its marker."""

from pathlib import Path

import pytest

from harness.core.errors import UsageError, require_posix

_MARKER = (
    "harness(model=, build=, tags=, needs=): a test on lab devices, for these models and builds, "
    "on devices with all these tags, for builds with all these capabilities"
)


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("harness", "on-device inference").addoption
    for name, text in {
        "device": "Run suites and marked tests on this device; may hold *.",
        "model": "The model, where no marker names one (default: ocr_rec).",
        "build": "The build, where no marker or matrix names one (default: intree).",
    }.items():
        add(f"--harness-{name}", action="append", metavar="NAME", help=f"{text} May be repeated.")
    add("--harness-duration", metavar="30s", help="A stress suite's time on each device.")
    add("--harness-devices", type=Path, metavar="FILE", help="Default: ./devices.yaml.")
    add("--harness-catalog", type=Path, metavar="FILE", help="Your models and builds.")
    add("--harness-out", type=Path, metavar="DIR", help="Default: a new folder under reports/.")
    add("--harness-seed", type=int, default=0, metavar="N", help="Seeds inputs and their order.")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", _MARKER)
    if config.getoption("harness_device"):
        try:
            require_posix()
        except UsageError as error:
            raise pytest.UsageError(str(error)) from None
        for module in ("session", "suites", "fixtures"):
            config.pluginmanager.import_plugin(f"{__name__}.{module}")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if not config.getoption("harness_device"):
        for item in items:
            if item.get_closest_marker("harness"):
                item.add_marker(pytest.mark.skip(reason="needs --harness-device"))
