# The devices that `--device` can name; docs/phones.md and docs/boards.md explain the keys.
# While the emulated lab is up, its devices stand in for those of the same names.
devices:
  pixel8:
    transport: adb
    match: {model: Pixel 8}  # or serial: ..., or address: host:port
    tags: [android]

  # rk3588:
  #   transport: ssh
  #   host: rk3588.lab
  #   user: ci
  #   key: ~/.ssh/lab

  local:
    transport: local
