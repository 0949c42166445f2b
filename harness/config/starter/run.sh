#!/bin/sh
# Runs a command with harness installed, for CI.
set -eu

# What pip installs: a git URL such as git+https://HOST/harness.git@COMMIT, or a wheel's path.
requirement=REQUIREMENT

venv=${XDG_CACHE_HOME:-$HOME/.cache}/harness-venvs/$(echo "${requirement:?set it in $0}" | cksum | cut -d' ' -f1)
if [ ! -x "$venv/bin/harness" ]; then
    python3 -m venv "$venv"
    "$venv/bin/pip" install --quiet "$requirement"
fi
PATH=$venv/bin:$PATH exec "$@"
