#include "loader.h"

#include <inttypes.h>
#include <string.h>

#define ANY_COUNT (-1)

static const attribute *find(loader *l, const char *name, attribute_kind kind, int count) {
    for (uint32_t i = 0; i < l->node->attribute_count; i++) {
        const attribute *a = &l->node->attributes[i];
        if (strcmp(a->name, name)) continue;
        if (a->kind != kind || (count != ANY_COUNT && a->count != (uint32_t)count))
            loader_corrupt(l, "%s has the wrong type or length", name);
        return a;
    }
    return NULL;
}

static int64_t element(loader *l, const attribute *a, size_t index, int64_t low, int64_t high) {
    int64_t value;
    memcpy(&value, (const char *)a->values + index * sizeof value, sizeof value);
    if (value < low || value > high)
        loader_corrupt(l, "%s is %" PRId64 ", outside %" PRId64 " to %" PRId64, a->name, value, low,
                       high);
    return value;
}

int64_t attribute_int(loader *l, const char *name, int64_t fallback, int64_t low, int64_t high) {
    const attribute *a = find(l, name, ATTRIBUTE_INT, 1);
    return a ? element(l, a, 0, low, high) : fallback;
}

void attribute_ints(loader *l, const char *name, int *values, int count, int low, int high) {
    const attribute *a = find(l, name, ATTRIBUTE_INTS, count);
    for (int i = 0; a && i < count; i++) values[i] = element(l, a, i, low, high);
}

int attribute_length(loader *l, const char *name, int most) {
    const attribute *a = find(l, name, ATTRIBUTE_INTS, ANY_COUNT);
    if (a && a->count > (uint32_t)most) loader_corrupt(l, "%s has over %d elements", name, most);
    return a ? a->count : 0;
}

int attribute_axes(loader *l, const char *name, int *axes) {
    const attribute *a = find(l, name, ATTRIBUTE_INTS, ANY_COUNT);
    unsigned seen = 0;
    for (uint32_t i = 0; a && i < a->count; i++) {
        int axis = element(l, a, i, 0, MAX_RANK - 1);
        if (seen >> axis & 1) loader_corrupt(l, "%s repeats axis %d", name, axis);
        seen |= 1u << axis;
        axes[i] = axis;
    }
    return a ? a->count : 0;
}

float attribute_float(loader *l, const char *name, float fallback) {
    const attribute *a = find(l, name, ATTRIBUTE_FLOAT, 1);
    if (a) memcpy(&fallback, a->values, sizeof fallback);
    return fallback;
}

void attribute_floats(loader *l, const char *name, float *values, int count) {
    const attribute *a = find(l, name, ATTRIBUTE_FLOATS, count);
    if (a) memcpy(values, a->values, count * sizeof *values);
}

const char *attribute_text(loader *l, const char *name, const char *fallback) {
    const attribute *a = find(l, name, ATTRIBUTE_TEXT, 1);
    return a ? a->values : fallback;
}

int attribute_choice(loader *l, const char *name, const char *choices) {
    const char *text = attribute_text(l, name, NULL);
    int index = text ? word_index(choices, text) : -1;
    if (text && index < 0) loader_lacks(l, "%s with %s '%s'", l->node->op_name, name, text);
    return index;
}
