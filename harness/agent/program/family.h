/* The processes that a worker has started, which do some of its work and hold its memory. */
#ifndef AGENT_FAMILY_H
#define AGENT_FAMILY_H

#include "workers.h"

/* Finds those that are new, and forgets those that have gone. Call it once before any worker. */
void family_update(void);

/* The agent's number for the process that calls itself `claimed`. Behind a launcher with its own
 * namespace, that number is a stranger's here, and must never be signalled. */
pid_t family_find(Worker *worker, pid_t claimed);

/* What they hold besides the worker itself. */
int64_t family_resident(const Worker *worker);

#endif
