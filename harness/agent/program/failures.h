/* The event that says that a worker has failed, and where it stood then. */
#ifndef AGENT_FAILURES_H
#define AGENT_FAILURES_H

#include "phase.h"

const char *call_name(Call call);

/* Begins a "failure" event, which the caller ends. Outside a fault, that also ends the case. */
void failure_begin(const char *kind, Worker *worker, const Lane *lane, Call call);

#endif
