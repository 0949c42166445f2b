#include "notices.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void notices_add(notices *n, const char *format, ...) {
    char line[640];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    for (char *at = line; (at = strpbrk(at, "\r\n"));) *at = ' '; /* as in a driver's log */
    if (strlen(n->text) + strlen(line) + 1 < sizeof n->text) strcat(strcat(n->text, line), "\n");
}
