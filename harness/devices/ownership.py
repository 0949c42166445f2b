"""The one proof that a folder on a device is the harness's own.

A `workdir` may be full of other people's files, under any names. So the harness makes each of its
folders itself, and puts a marker into it whose first line is the folder's own path. A folder that
only looks like ours has no such marker, and neither has a copy of ours that somebody keeps.
"""

from collections.abc import Collection
from pathlib import PurePosixPath
from shlex import join

MARKER = ".made-by-harness"

# ours FOLDER            succeeds if the harness made it.
# make_ours FOLDER ...   makes it, unless anything else has that name. The marker lists the rest.
# discard FOLDER         removes what the marker lists, and then the folder if that has emptied it.
FUNCTIONS = f"""
ours() {{
  [ ! -L "$1" ] && [ -f "$1/{MARKER}" ] && [ -r "$1/{MARKER}" ] &&
    IFS= read -r owned <"$1/{MARKER}" && [ "$owned" = "$1" ]
}}
make_ours() {{
  ours "$1" && return
  {{ [ -d "${{1%/*}}" ] || mkdir -p "${{1%/*}}"; }} && mkdir "$1" || return
  printf '%s\\n' "$@" | cat >"$1/{MARKER}" || {{ rm -f "$1/{MARKER}"; rmdir "$1"; return 1; }}
}}
discard() {{
  ours "$1" || return 0
  {{ read -r name; while IFS= read -r name; do
    above=$name
    while [ "${{above%/*}}" != "$above" ]; do
      above=${{above%/*}}; [ ! -L "$1/$above" ] || continue 2
    done
    case $name in */) rmdir "$1/$name" ;; *) rm -f "$1/$name" ;; esac 2>/dev/null
  done; }} <"$1/{MARKER}"
  rm -f "$1/{MARKER}" && {{ rmdir "$1" 2>/dev/null; true; }}
}}
"""


def listing(files: Collection[str]) -> str:
    """The arguments of `make_ours` for these files: they, and then their folders from within."""
    folders = {f"{folder}/" for file in files for folder in PurePosixPath(file).parents[:-1]}
    return join([*files, *sorted(folders, reverse=True)])
