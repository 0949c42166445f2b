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

static void put_string(const char *text, unsigned char last_plain) {
    putc('"', file);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (*at < ' ' || *at > last_plain || strchr("\"\\", *at)) fprintf(file, "\\u%04x", *at);
        else putc(*at, file);
    }
    putc('"', file);
}

void event_text(const char *key, const char *text) {
    fprintf(file, ",\"%s\":", key);
    put_string(text, 0xff);
}

void event_path(const char *path) { put_string(path, '~'); }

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
