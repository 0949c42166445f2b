/* What /proc and /sys tell. What the device does not let us read is UNKNOWN. */
#ifndef AGENT_SENSORS_H
#define AGENT_SENSORS_H

#include "events.h"

typedef struct {
    int64_t resident, peak_resident, mapped; /* bytes; resident includes what was swapped out */
    int64_t descriptors, threads;
} Usage;

Usage sense_usage(pid_t pid);
int64_t sense_processor_time(pid_t pid);
bool sense_ready_to_run(pid_t pid); /* whether any of its threads is */
int64_t sense_files(const char *folder, int64_t most_counted); /* at any depth, folders included */
int64_t sense_available_memory(void);
int64_t sense_millicelsius(void); /* of the hottest zone */
int64_t sense_kilohertz(void);    /* of the fastest core */

/* Reads the start of a small file as a string, which is empty if that fails. */
bool read_text(const char *path, char *text, size_t size);

/* The number that follows `label` in `text`, times `unit`. */
int64_t number_after(const char *text, const char *label, int64_t unit);

#endif
