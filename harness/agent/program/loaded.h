/* The files that the workers load, which are what a result is evidence of.
 *
 * They are found among a process's mappings, and in the traces that glibc's loader and the Python
 * shell write. The traces also have what was unloaded again, and the names of links. */
#ifndef AGENT_LOADED_H
#define AGENT_LOADED_H

#include "workers.h"

/* Call it once, after record_self. */
void loaded_begin(void);

/* Reports what is new in the traces, and in the mappings of the worker and its family. */
void loaded_look(const Worker *worker);

/* Whether the guard allocator is at work in this process. */
bool loaded_guard(pid_t pid);

/* Reports the files that have changed since they were loaded, and whether the list is whole. */
void loaded_end(void);

#endif
