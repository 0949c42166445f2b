# For what only shows after hours. Its logs and its report are no larger than a short run's.
description: One long life of a process, with long-lived and short-lived predictors.
duration: 4h
scenarios:
  - name: soak
    description: Two lanes keep their predictors and one reloads, at changing shapes.
    lanes: 3
    resident_lanes: 2
    reload_every: 50
    vary_shapes: true
