/* The faults. They touch only the case's own copy of the model, and the agent's own children. */
#ifndef AGENT_FAULTS_H
#define AGENT_FAULTS_H

#include "workers.h"

void faults_begin(void);

/* Strikes again if it is time to. Gives the time of the next strike. */
int64_t faults_step(void);

void faults_before_load(Worker *worker);

/* Counts the limits that were set on the worker, if they have taken effect. */
void faults_confirm(const Worker *worker);

/* Puts everything back, and reports how often each fault really struck. */
void faults_end(void);

#endif
