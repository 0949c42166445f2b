/* Preempting the workers' threads at random instructions, which widens the window of a race. */
#ifndef AGENT_DISTURB_H
#define AGENT_DISTURB_H

#include "base.h"

/* Call it before any worker starts. It lasts as long as the agent. */
void disturb_begin(void);

#endif
