/* Keeping the values of the plan's secret variables out of every file that the agent writes. */
#ifndef AGENT_SECRETS_H
#define AGENT_SECRETS_H

#include "plan.h"

/* Overwrites each secret in the text with stars. */
void secrets_mask(char *text);

/* How many bytes at the text's end may be the start of a secret whose rest is yet to come. */
size_t secrets_begun(const char *text);

#endif
