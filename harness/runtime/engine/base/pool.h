/* The threads that share one predictor's inferences. */
#pragma once

#include "scope.h"

#define MAX_THREADS 64

/* Does items [begin, end) of a job. Items are independent, so how they are shared out among
 * threads never changes a result. */
typedef void task(const void *job, size_t begin, size_t end);

typedef struct pool pool;

/* `threads` counts the caller. For one thread, *result is NULL, which is a valid pool. */
engine_status pool_start(int threads, pool **result, engine_error *error);
void pool_stop(pool *p);

int pool_threads(const pool *p);
/* Which of a pool's threads this is, for jobs with scratch memory for each. The caller is 0. */
int pool_thread_index(void);

/* Returns once every item is done. `work` is about how many cycles one core would need. */
void pool_run(pool *p, task *run, const void *job, size_t items, uint64_t work);
