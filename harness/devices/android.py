"""Shell commands that only Android needs."""

from shlex import quote

_AWAKE = {
    "global stay_on_while_plugged_in": 7,  # on any kind of charger
    "system screen_off_timeout": 2**31 - 1,  # for a phone on wireless debugging
}


def stay_awake(workdir: str) -> str:
    """Keep the screen on.

    How to undo it is first written on the phone, and never overwritten, so that the user's own
    settings come back even if the run that changed them was killed.
    """
    undo = quote(f"{workdir}/restore.sh")
    return f"""
    remember() {{
      old=$(settings get $1) || return
      if [ "$old" = null ]; then echo "settings delete $1"; else echo "settings put $1 $old"; fi
    }}
    if [ ! -s {undo} ]; then
      {{ {" && ".join(f"remember '{setting}'" for setting in _AWAKE)}; }} >{undo}.part &&
        mv {undo}.part {undo} || exit
    fi
    {"; ".join(f"settings put {setting} {value}" for setting, value in _AWAKE.items())}
    input keyevent KEYCODE_WAKEUP
    """


def restore(workdir: str) -> str:
    undo = quote(f"{workdir}/restore.sh")
    return f"[ ! -f {undo} ] || {{ . {undo} && rm {undo}; }}"
