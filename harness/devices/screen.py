"""Keeping a phone's screen on, since a dark phone slows or stops its processor.

Some makers deny the shell these commands, and a locked phone goes dark whatever it is told. So what
counts is the state that is read back.
"""

import re
import secrets
from shlex import quote

from harness.core.device import Screen
from harness.devices import ownership

CURE = (
    'Unlock it, set its screen lock to none, and turn on "Stay awake" in the developer options. '
    'Xiaomi also needs "USB debugging (Security settings)", and OnePlus, Oppo and Realme '
    '"Disable permission monitoring".'
)

_SETTINGS = {
    "global stay_on_while_plugged_in": 7,  # on any kind of charger
    "system screen_off_timeout": 2**31 - 1,  # for a phone on wireless debugging
}
_READ = "echo @@power; dumpsys power | grep -E 'Wakefulness[A-Za-z()]*=|mLastSleepTime='; true"


def hold(workdir: str) -> str:
    """The command that turns the screen on, and then reads its state.

    How to undo it is first written on the phone, so that the user's own settings come back even if
    the run that changed them was killed.
    """
    folder = quote(f"{workdir}/screen/{secrets.token_hex(6)}")
    remember = " && ".join(f"remember '{name}' {value}" for name, value in _SETTINGS.items())
    return f"""{_undo(workdir)}
    remember() {{
      old=$(settings get $1) || return
      if [ "$old" = null ]; then back="delete $1"; else back="put $1 $old"; fi
      echo "[ \\"\\$(settings get $1)\\" != $2 ] || settings $back || kept=1"
    }}
    if undo=$({remember}) && make_ours {folder} undo && echo "$undo" >{folder}/undo; then
      {"; ".join(f"settings put {name} {value}" for name, value in _SETTINGS.items())}
    fi
    input keyevent KEYCODE_WAKEUP
    {_READ}"""


def release(workdir: str) -> str:
    """The command that reads the screen's state, and then puts back the user's settings."""
    return f"{_READ}\n{{ {_undo(workdir)}\n}} >/dev/null"


def _undo(workdir: str) -> str:
    return f"""{ownership.FUNCTIONS}
    for each in {quote(workdir)}/screen/*; do
      ours "$each" || continue
      kept=; [ ! -f "$each/undo" ] || . "$each/undo"
      [ -n "$kept" ] || discard "$each"
    done"""


def read_screen(before: str, after: str) -> Screen:
    """How the screen was between two readings of Android's power manager."""
    # Android says mWakefulness, and Samsung's getWakefulnessLocked().
    states = [re.search(r"Wakefulness(?:Locked\(\))?=([A-Z]\w+)", it) for it in (before, after)]
    # A phone that went dark and was woken again has gone to sleep at a new time.
    sleeps = {time for it in (before, after) for time in re.findall(r"SleepTime=(\d+)", it)[:1]}
    if len(sleeps) > 1 or any(state and state[1] not in ("Awake", "Dreaming") for state in states):
        return Screen.OFF
    return Screen.ON if all(states) else Screen.UNKNOWN
