/* Outliving the connection that started the agent, in a way that the host can find it again. */
#ifndef AGENT_DETACH_H
#define AGENT_DETACH_H

#include "base.h"

#define PID_FILE "agent.pid"

/* Gives the agent a session of its own. Only the process that has it returns. */
void detach(void);

/* Writes PID_FILE, and holds it open as descriptor 9: that, not the number in it, is the host's
 * proof of which process it may signal. Exits if the case has had its agent, so that the host can
 * safely repeat a start of which it heard nothing. */
void record_self(void);

#endif
