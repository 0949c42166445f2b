# The agent makes each fault, in its own folder and among its own processes, so the suite is safe
# on a personal phone. docs/suites.md says how each is judged.
description: A damaged model file, scarce resources, signals and a bad GPU driver.
duration: 30s
scenarios:
  # These two need --place opencl. Without it they are skipped, and their time goes to the next.
  - {name: no-driver, description: There is no OpenCL driver., faults: [no-driver], share: 0.5}
  - name: no-image-kernels
    description: The driver rejects every kernel that writes an image.
    faults: [no-image-kernels]
    share: 0.5

  - name: rewrite
    description: The model is truncated and rewritten while it is being loaded.
    faults: [rewrite]
    lanes: 4
    processes: 4
    reload_every: 1
    strict: true  # an app that updates its model meets this with no damaged file anywhere
    share: 3

  - name: replace
    description: The model is replaced atomically while it is being loaded.
    faults: [replace]
    lanes: 4
    processes: 2
    reload_every: 1

  - {name: cut, description: The model is cut short., faults: [cut], reload_every: 1}
  - {name: flip, description: One byte of the model is flipped., faults: [flip], reload_every: 1}
  - {name: missing, description: The model is not there., faults: [missing], reload_every: 1}
  - {name: unreadable, description: The model may not be read., faults: [unreadable], reload_every: 1}

  - name: memory-pressure
    description: Another process takes memory, and keeps it in use.
    faults: [memory-pressure]
    lanes: 2
    reload_every: 4

  - name: address-limit
    description: The worker may map only a little more memory than it has.
    faults: [address-limit]
    reload_every: 2

  - name: descriptor-limit
    description: The worker can open no file.
    faults: [descriptor-limit]
    reload_every: 2

  - name: write-limit
    description: Every write to a file fails.
    faults: [write-limit]
    reload_every: 2

  - name: contention
    description: Other processes keep every core busy.
    faults: [contention]
    lanes: 2

  - name: stop
    description: The worker is stopped and continued, as a phone freezes an app.
    faults: [stop]
    lanes: 2

  - name: kill
    description: The worker is killed at any moment, and started again.
    faults: [kill]
    lanes: 2
    reload_every: 4
