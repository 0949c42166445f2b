#include "events.h"

#include <stdarg.h>

static FILE *file;
static int64_t opened;

void events_open(const char *path) {
    if (!(file = fopen(path, "we"))) die("create its event file");
    opened = now();
}

void event_begin(const char *name) {
    fprintf(file, "{\"event\":\"%s\",\"at\":%" PRId64, name, now() - opened);
}

void event_number(const char *key, int64_t value) {
    if (value != UNKNOWN) fprintf(file, ",\"%s\":%" PRId64, key, value);
}

void event_text(const char *key, const char *text) {
    fprintf(file, ",\"%s\":\"", key);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (*at < ' ' || *at == '"' || *at == '\\') fprintf(file, "\\u%04x", *at);
        else putc(*at, file);
    }
    putc('"', file);
}

void event_json(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vfprintf(file, format, arguments);
    va_end(arguments);
}

void event_end(void) {
    fputs("}\n", file);
    if (fflush(file) || ferror(file)) die("write its events");
}
