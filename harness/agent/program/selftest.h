/* `agent --self-test`: tries what the agent assumes of a device, and prints NAME=1 or NAME=0. */
#ifndef AGENT_SELFTEST_H
#define AGENT_SELFTEST_H

#include "base.h"

int self_test(void);

#endif
