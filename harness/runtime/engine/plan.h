/* Building and running a plan. */
#pragma once

#include "model/planner.h"

/* `inputs` are read by each run, and must stay where they are. On failure the plan cannot be run,
 * but may be built again or freed. */
engine_status plan_build(plan *p, const model *m, const engine_tensor *inputs, int threads,
                         engine_error *error);
/* Adds the time of each node to `nanoseconds`, unless that is NULL. Only a device can fail. */
engine_status plan_run(plan *p, pool *threads, uint64_t *nanoseconds, engine_error *error);
void plan_free(plan *p);
