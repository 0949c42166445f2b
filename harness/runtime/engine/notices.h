/* Lines of text for engine_notices. */
#pragma once

#include "scope.h"

/* Zeroed, there are none. */
typedef struct {
    char text[4096];
} notices;

/* Appends one line. A long one is cut short, and one that finds no room is dropped. */
void notices_add(notices *n, const char *format, ...) PRINTF_LIKE(2);
