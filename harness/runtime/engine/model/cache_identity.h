/* What a cache was made for. */
#pragma once

#include "model.h"

/* In the order in which differences are named. */
typedef enum {
    FIELD_RUNTIME,
    FIELD_SOC,
    FIELD_ABI,
    FIELD_ISA,
    FIELD_MODEL,
    FIELD_SHAPES,
    FIELD_DEVICE,
    FIELD_DRIVER,
    FIELD_COUNT,
} identity_field;

#define FIELD_SIZE 256
#define IDENTITY_TEXT_SIZE (FIELD_COUNT * (FIELD_SIZE + 16))

typedef struct {
    char values[FIELD_COUNT][FIELD_SIZE];
} identity;

/* Of this model and its kernels in this very program, with no SoC yet and no driver. */
void identity_start(identity *id, const model *m);
/* NULL is "none". The value is cut to fit. */
void identity_set(identity *id, identity_field field, const char *value);

/* To and from lines of key=value. A missing key is read as empty. */
void identity_format(const identity *id, char text[IDENTITY_TEXT_SIZE]);
void identity_parse(identity *id, const char *text, size_t size);

/* Fails with ENGINE_CACHE_MISMATCH, naming each field that differs, with both values. */
void identity_require(scope *s, const identity *recorded, const identity *wanted);
