# adb and adbutils; OpenSSH, dropbear and paramiko.
rules:
  - kind: device-unauthorized
    match:
      - 'device (\S+ )?(unauthorized|still authorizing)'
      - '^\S{4,} unauthorized( |$)'
      - 'ADB_VENDOR_KEYS is not set'
      - 'adb reports "unauthorized"'
      - 'failed to authenticate to'
      - 'Permission denied \((publickey|password|keyboard-interactive|gssapi)'
      - 'Permission denied, please try again'
      - 'Too many authentication failures|No (supported )?auth(entication)? methods (available|could be used)'
      - 'paramiko\S*(Authentication|BadAuthenticationType|PasswordRequired)|AuthenticationException'
      - 'UNPROTECTED PRIVATE KEY FILE'
  - kind: device-unauthorized
    match:
      - 'Host key verification failed|REMOTE HOST IDENTIFICATION HAS CHANGED'
      - 'BadHostKeyException|not found in known_hosts|host key mismatch'
    advice: >-
      The device's host key is unknown or has changed, as it does after a reflash. If you expect
      that, remove the old key with `ssh-keygen -R HOST` and connect once by hand.
  - kind: permission-denied
    match: ['insufficient permissions for device', 'no permissions.*(udev|plugdev)', '^\S+ no permissions']
    advice: >-
      This host's user may not open the USB device. Add a udev rule for the phone, join the plugdev
      group, and restart the adb server.
  - kind: permission-denied
    match: ['INSTALL_FAILED_USER_RESTRICTED', 'adbd cannot run as root', 'run-as: .*not debuggable']
  - kind: disk-full
    match: 'INSTALL_FAILED_INSUFFICIENT_STORAGE|Requested internal only, but not enough space'
  - kind: device-unreachable
    match:
      - 'no (devices/emulators|devices|emulators) found'
      - '(error|adb|AdbError): .*device (''[^'']*'' )?(not found|offline|is offline|still connecting)'
      - '^[\w.:-]+ offline( transport_id| product|$)'
      - 'more than one (device|emulator)'
      - '(^|adb: |error: )(failed|unable|cannot) (to )?connect to .?[\w.-]+:\d+'
      - 'cannot connect to daemon|failed to start daemon|ADB server didn.t ACK'
      - '(adb|error): (error: )?(closed$|protocol fault|connect failed|failed to read copy response)'
      - 'adbutils\S*(AdbTimeout|AdbConnectionError)|Can.t find any android device'
      - 'ssh: (connect to host|Could not resolve hostname)'
      - '(kex|ssh)_exchange_identification|timed out during banner exchange'
      - '(client_loop: send disconnect|packet_write_wait|ssh_dispatch_run_fatal)'
      - 'Connection (closed|reset) by \S+ port \d+|Connection to \S+ closed by remote host'
      - 'Timeout, server \S+ not responding|^(scp: )?lost connection$'
      - 'Unable to negotiate with \S+ port'
      - 'NoValidConnectionsError|Unable to connect to port \d+|Error reading SSH protocol banner'
      - 'SSH session not active|Server connection dropped'
      - 'dbclient: .*(Connect failed|Remote closed)'
  - kind: device-unreachable
    role: hint
    match:
      - 'No route to host|Network is unreachable|Connection (refused|timed out|reset by peer)'
      - 'Name or service not known|Temporary failure in name resolution'
  - kind: device-unreachable
    role: failure
    match: '^- waiting for (any )?device -$'
  - role: harmless
    match: ['daemon not running; starting now', 'adb server version .* doesn.t match this client']
