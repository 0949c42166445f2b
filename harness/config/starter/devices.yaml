# Your devices. `harness devices scan` adds attached phones; `harness doctor --device NAME` tests one.
devices:
  local: {transport: local}
  # my-phone: {transport: adb, serial: SERIAL, tags: [android]}
  # my-board: {transport: ssh, host: board.example, user: ci, key: ~/.ssh/lab}
