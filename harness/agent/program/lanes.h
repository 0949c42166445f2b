/* What each lane asks for next. */
#ifndef AGENT_LANES_H
#define AGENT_LANES_H

#include "phase.h"

/* Sends every request that can be sent, and starts the workers that are needed. Gives the time at
 * which there may be more to send without any reply, or 0 once the phase is over. */
int64_t lanes_advance(void);

/* The lane whose predictor this one runs. */
Lane *lane_holder(Lane *lane);

/* The first lane that runs inferences. */
static inline Lane *first_runner(Worker *worker) { return worker->lanes + !!worker->keeper; }

#endif
