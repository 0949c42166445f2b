/* Resource limits on a worker that is already running. */
#ifndef AGENT_RLIMITS_H
#define AGENT_RLIMITS_H

#include "workers.h"

/* Lowers the worker's soft limit, at once or with its next request. */
void rlimit_set(Worker *worker, Limit limit, int64_t value);

/* Gives it the agent's own limits again. */
void rlimits_lift(Worker *worker);

/* Whether the process has a lower limit than the agent. An emulator drops some without a word. */
bool rlimit_holds(pid_t pid, Limit limit);

/* Whether this process can lower its own, for the self-test. */
bool rlimit_set_own(Limit limit, int64_t value);

#endif
