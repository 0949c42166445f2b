/* Watching what the workers hold: for the leak detectors, and for the device's safety. */
#ifndef AGENT_WATCH_H
#define AGENT_WATCH_H

#include "phase.h"

/* Notes how the device is before any worker has started. */
void watch_begin(void);

/* Reports the usage when it is time to. It is always read just after an inference, so that
 * readings compare with each other. */
void watch_after_run(Worker *worker);

/* Notes what the worker holds before it has loaded anything. */
void watch_greeting(Worker *worker);

void watch_report_usage(Worker *worker);

/* Reports the files that the workers have loaded since the last look. */
void watch_files(void);

/* Reads every worker's usage, and ends the case before one of them can harm the device. */
void watch_workers(void);

/* Adds the largest worker's usage and the device's gauges to the event that is being written. */
void watch_report(void);

#endif
