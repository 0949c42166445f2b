# The default suite. It has no faults, and every detector. docs/suites.md describes the fields.
description: Concurrency, reloading, shapes and thread counts, with every output checked.
duration: 30s
scenarios:
  - name: steady
    description: Each lane has a predictor of its own.
    lanes: 4
    share: 6

  - name: clones
    description: Each lane runs a clone over shared weights, and replaces it now and then.
    lanes: 4
    predictor: clone
    reload_every: 4
    resident_lanes: 2
    share: 3

  - name: shared
    description: Several threads run one predictor at once.
    lanes: 4
    predictor: shared
    share: 3

  # The longest life of one predictor, with nothing beside it: the best place for slow defects.
  - name: handoff
    description: One thread loads a predictor, and others run it in turn.
    lanes: 3
    predictor: handoff
    share: 6

  - name: load-storm
    description: Threads of several processes load, run and free one file at once.
    lanes: 6
    processes: 2
    reload_every: 2
    resident_lanes: 1
    checks: []  # what a process holds at any moment is chance
    share: 3

  - name: threads
    description: Predictors with different thread counts run side by side.
    lanes: 4
    thread_counts: [1, 2, 3, 4]
    reload_every: 8
    resident_lanes: 1
    share: 2

  - name: shapes
    description: The input's shape changes from each call to the next.
    lanes: 2
    vary_shapes: true
    reload_every: 12  # so that each shape gets to be a predictor's first
    resident_lanes: 1
    share: 3

  - name: churn
    description: One process loads, runs and unloads, again and again.
    reload_every: 1
    share: 4
