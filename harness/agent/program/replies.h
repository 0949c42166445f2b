/* What the workers answer, or fail to. */
#ifndef AGENT_REPLIES_H
#define AGENT_REPLIES_H

#include "phase.h"

void take_reply(Lane *lane, char *reply);
void take_exit(Worker *worker);

/* Reports a request that has gone unanswered for too long. `away` is time that does not count,
 * because the agent itself was not running. */
void look_for_hangs(int64_t away);

#endif
