"""pip's settings on this machine, in uv's words. uv reads neither `pip.conf` nor `PIP_*`."""

import configparser
import os
from pathlib import Path

from harness.core.errors import UsageError

# A setting of pip's, uv's variable for it, and what parts the items of a list there.
_VARIABLES = {
    "index-url": ("UV_INDEX_URL", None),
    "extra-index-url": ("UV_EXTRA_INDEX_URL", " "),
    "find-links": ("UV_FIND_LINKS", ","),
    "trusted-host": ("UV_INSECURE_HOST", " "),
    "constraint": ("UV_CONSTRAINT", " "),
    "cert": ("SSL_CERT_FILE", None),
    "client-cert": ("SSL_CLIENT_CERT", None),
    "proxy": ("ALL_PROXY", None),
    "keyring-provider": ("UV_KEYRING_PROVIDER", None),
}


def uv_settings() -> tuple[list[str], dict[str, str]]:
    """Flags and variables for `uv pip install`. One of uv's own that is set already wins.

    Addresses may hold passwords, so they stay off the command line.
    """
    settings = _pip_settings()
    variables = {
        variable: joint.join(settings[name].split()) if joint else settings[name]
        for name, (variable, joint) in _VARIABLES.items()
        if settings.get(name)
    }
    if variables.get("UV_KEYRING_PROVIDER") != "subprocess":  # the only one that uv has
        variables.pop("UV_KEYRING_PROVIDER", None)
    if "UV_EXTRA_INDEX_URL" in variables:  # pip looks in every index, and uv only in the first
        variables["UV_INDEX_STRATEGY"] = "unsafe-best-match"
    if seconds := (settings.get("timeout") or settings.get("default-timeout")):
        variables["UV_HTTP_TIMEOUT"] = seconds.partition(".")[0]
    offline = settings.get("no-index", "").lower() in ("1", "true", "yes", "on")
    own = {name for name in os.environ if name.startswith("UV_")}
    return ["--no-index"] * offline, {k: v for k, v in variables.items() if k not in own}


def _pip_settings() -> dict[str, str]:
    """From the weakest to the strongest, as pip takes them."""
    files = configparser.RawConfigParser(strict=False)
    try:
        files.read(_configuration_files())
    except (configparser.Error, UnicodeDecodeError) as error:
        # The parser quotes the line, which may hold a password.
        place = getattr(error, "source", "a pip.conf")
        raise UsageError(f"cannot read pip's settings in {place}. Mend that file.") from None
    pairs = [pair for name in ("global", "install") if name in files for pair in files.items(name)]
    pairs += [(name[4:], value) for name, value in os.environ.items() if name.startswith("PIP_")]
    return {name.lower().replace("_", "-").lstrip("-"): value for name, value in pairs if value}


def _configuration_files() -> list[Path]:
    named = os.environ.get("PIP_CONFIG_FILE")
    if named == os.devnull:
        return []
    shared = (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep)
    mac = Path("Library/Application Support/pip")
    folders = [*(Path(each, "pip") for each in shared), Path("/etc"), "/" / mac]
    if not (named and Path(named).exists()):
        own = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        folders += [Path.home() / ".pip", own / "pip", Path.home() / mac]
    return [*(folder / "pip.conf" for folder in folders), *([Path(named)] if named else [])]
