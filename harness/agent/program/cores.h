/* Pinning, on devices whose cores differ in speed, are numbered in any order, and go offline. */
#ifndef AGENT_CORES_H
#define AGENT_CORES_H

#include "plan.h"

#include <sched.h>

/* Pins this process to the plan's cpus, if it names any. Gives whether the plan is satisfied. */
bool cores_pin_as_planned(void);

/* Reports the cores that a worker has, if the plan asked for others. */
void cores_report(pid_t worker);

/* Pins every thread of two processes to the same cores: the `count` fastest that they may use. */
bool cores_pin_alike(pid_t one, pid_t other, int count);

#endif
