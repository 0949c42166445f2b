# What an app or a service asks of a runtime, beyond the default suite. Copy it, and put in your
# own models, rate and latency bound. docs/suites.md describes the fields.
description: Several models, cold starts, every input at every thread count, and paced requests.
duration: 1m
scenarios:
  - name: several-models
    description: Other models run in the same process, as in a detect, classify, recognise pipeline.
    models: [shufflenet_v2]
    lanes: 4

  - name: cold-start
    description: A new process for each load and first inference.
    restart_every: 1

  - name: inputs-by-threads
    description: Every sample input at each thread count.
    lanes: 4
    thread_counts: [1, 2, 3, 4]
    every_sample: true
    checks: []
    share: 0.5

  - name: open-loop
    description: Requests arrive by the clock, as camera frames do.
    lanes: 2
    rate: 30
    checks: []
    warmup: 3

  - name: ramp
    description: Finds the highest rate that is served within the latency bound.
    lanes: 2
    ramp: 10
    latency_bound: 250ms
    warmup: 3
    share: 3
