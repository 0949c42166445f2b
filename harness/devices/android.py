"""Shell commands that only Android needs."""

import re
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


def system_logs(workdir: str, since: float) -> str:
    """Android 14 lets the shell read no tombstones, and a static program leaves none."""
    return f"""
    echo @@logcat; logcat -d -b main,system,crash -v epoch -v uid -T {since:.3f}
    for file in /data/tombstones/tombstone_??; do
      [ -r $file ] && [ $(stat -c %Y $file) -ge {int(since)} ] &&
        grep -qF {quote(workdir)} $file && {{ echo; echo @@${{file##*/}}; cat $file; }}
    done
    """


def read_system_logs(said: dict[str, str], since: float) -> dict[str, str]:
    """Under a lease, the shell user's processes are the case's. Apps' lines are left out."""
    ours = []
    for line in said.get("logcat", "").splitlines():
        found = re.match(r"\s*(\d+\.\d+)\s+(\w+)", line)
        if found and float(found[1]) >= since and " adbd " not in line.replace(":", " "):
            killed = "lowmemorykiller" in line and re.search(r"\buid 2000\b", line)
            if killed or found[2] in ("shell", "2000"):
                ours.append(line)
    logs = {**said, "logcat": "\n".join(ours)}
    return {f"{name}.log": f"{text}\n" for name, text in logs.items() if text}
