# The default suite. It has no faults, and every detector. docs/suites.md describes the fields.
description: Concurrency, reloading, shapes, thread counts and the life of a process.
duration: 30s
scenarios:
  - name: steady
    description: Each lane has a predictor of its own.
    lanes: 4
    share: 4

  - name: clones
    description: Each lane runs a clone over shared weights, and replaces it now and then.
    lanes: 4
    predictor: clone
    reload_every: 4
    resident_lanes: 2
    share: 2

  - name: shared
    description: Several threads run one predictor at once.
    lanes: 4
    predictor: shared
    disturb: true
    share: 2

  # The longest life of one predictor, with nothing beside it: the best place for slow defects.
  - name: handoff
    description: One thread loads a predictor, and others run it in turn.
    lanes: 3
    predictor: handoff
    share: 5

  - name: load-storm
    description: Threads of several processes load, run and free one file at once.
    lanes: 6
    processes: 2
    reload_every: 2
    resident_lanes: 1
    checks: []  # what a process holds at any moment is chance
    disturb: true
    share: 2

  - name: threads
    description: Predictors with different thread counts run side by side.
    lanes: 4
    thread_counts: [1, 2, 3, 4]
    reload_every: 8
    resident_lanes: 1
    stack_kb: 1024
    share: 1.5

  - name: shapes
    description: The input's shape changes from each call to the next.
    lanes: 2
    vary_shapes: true
    edge_inputs: true
    reload_every: 12  # so that each shape gets to be a predictor's first
    resident_lanes: 1
    stack_kb: 1024
    share: 2

  - name: new-shapes
    description: One predictor meets a stream of shapes that never repeats.
    vary_shapes: true
    new_shapes: 90%
    share: 2

  - name: churn
    description: One process loads, runs and unloads, again and again.
    reload_every: 1
    share: 3

  - name: first-calls
    description: In one new process after another, all lanes first load and first run at once.
    lanes: 4
    restart_every: 2
    together: true
    disturb: true
    share: 2.5

  - name: life
    description: As in an app, with small stacks, rests between bursts of calls, and an exit.
    lanes: 2
    rests: true
    stack_kb: 1024
    share: 3.75

  - name: guarded
    description: Every allocation lies against a page that may not be touched.
    lanes: 3
    processes: 2  # one has that page behind each block, and the other in front
    guard: true
    vary_shapes: true
    edge_inputs: true
    new_shapes: 50%
    reload_every: 4
    resident_lanes: 1
    share: 2.5
