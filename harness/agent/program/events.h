/* The file that the host follows: one JSON object a line. core/observation.py has their types. */
#ifndef AGENT_EVENTS_H
#define AGENT_EVENTS_H

#include "base.h"

#define UNKNOWN (-1)

void events_open(const char *path);

/* An event is begun, given its fields, and ended. */
void event_begin(const char *name);
void event_number(const char *key, int64_t value); /* left out if it is UNKNOWN */
void event_text(const char *key, const char *text);
void event_path(const char *path); /* a value with no key; each byte becomes one character */
void event_json(const char *format, ...) __attribute__((format(printf, 1, 2)));
void event_end(void);

#endif
