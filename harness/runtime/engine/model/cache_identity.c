#include "cache_identity.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* By Android's names. */
#if defined(__x86_64__)
#define ABI "x86_64"
#elif defined(__aarch64__)
#define ABI "arm64-v8a"
#elif defined(__arm__)
#define ABI "armeabi-v7a"
#elif defined(__loongarch64)
#define ABI "loongarch64"
#elif defined(__riscv) && __riscv_xlen == 64
#define ABI "riscv64"
#else
#define ABI "unknown"
#endif

static const char *const KEYS[FIELD_COUNT] = {"runtime", "soc",    "abi",    "isa",
                                              "model",   "shapes", "device", "driver"};

/* Control characters would break the lines of the file, and those of a log. */
static void set_value(char *value, const char *text, size_t length) {
    length = MIN(length, FIELD_SIZE - 1);
    for (size_t i = 0; i < length; i++) value[i] = (unsigned char)text[i] < ' ' ? ' ' : text[i];
    value[length] = 0;
}

void identity_set(identity *id, identity_field field, const char *value) {
    if (!value) value = "none";
    set_value(id->values[field], value, strlen(value));
}

void identity_start(identity *id, const model *m) {
    for (int field = 0; field < FIELD_COUNT; field++) identity_set(id, field, NULL);
    identity_set(id, FIELD_RUNTIME, engine_version());
    identity_set(id, FIELD_ABI, ABI);
    identity_set(id, FIELD_ISA, m->kernels->name);
    snprintf(id->values[FIELD_MODEL], FIELD_SIZE, "%016" PRIx64, m->hash);
    char shapes[FIELD_SIZE] = "";
    for (size_t i = 0, at = 0; i < m->input_count && at < sizeof shapes; i++)
        at += snprintf(shapes + at, sizeof shapes - at, "%s%s %s", i ? "; " : "", m->inputs[i].name,
                       shape_format(m->inputs[i].shape).text);
    identity_set(id, FIELD_SHAPES, shapes);
}

void identity_format(const identity *id, char text[IDENTITY_TEXT_SIZE]) {
    for (int field = 0; field < FIELD_COUNT; field++)
        text += sprintf(text, "%s=%s\n", KEYS[field], id->values[field]);
}

void identity_parse(identity *id, const char *text, size_t size) {
    *id = (identity){0};
    const char *end = text + size;
    for (const char *stop; (stop = memchr(text, '\n', end - text)); text = stop + 1) {
        for (int field = 0; field < FIELD_COUNT; field++) {
            size_t key = strlen(KEYS[field]), line = stop - text;
            if (line > key && !memcmp(text, KEYS[field], key) && text[key] == '=')
                set_value(id->values[field], text + key + 1, line - key - 1);
        }
    }
}

void identity_require(scope *s, const identity *recorded, const identity *wanted) {
    char list[sizeof(engine_error)];
    size_t at = 0;
    for (int field = 0; field < FIELD_COUNT && at < sizeof list; field++)
        if (strcmp(recorded->values[field], wanted->values[field]))
            at += snprintf(list + at, sizeof list - at, "%s%s is '%s' in the cache, but '%s' here",
                           at ? "; " : "", KEYS[field], recorded->values[field],
                           wanted->values[field]);
    if (at) scope_fail(s, ENGINE_CACHE_MISMATCH, "cache mismatch: %s", list);
}
