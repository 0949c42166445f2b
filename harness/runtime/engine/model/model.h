/* A loaded model. It never changes, so any number of predictors share it. */
#pragma once

#include "../base/view.h"
#include "../kernels/kernels.h"

#include <stdatomic.h>

/* Where a node runs and a tensor lies. */
typedef enum { PLACE_CPU, PLACE_IMAGE, PLACE_HALF, PLACE_BUFFER, PLACE_COUNT } place;

static inline bool place_has_images(place where) {
    return where == PLACE_IMAGE || where == PLACE_HALF;
}

static inline const char *place_name(place where) {
    return (const char *[]){"cpu", "opencl-image", "opencl-half", "opencl-buffer"}[where];
}

typedef enum {
    ATTRIBUTE_INT = 1,
    ATTRIBUTE_FLOAT,
    ATTRIBUTE_TEXT,
    ATTRIBUTE_INTS,
    ATTRIBUTE_FLOATS,
} attribute_kind;

typedef struct {
    const char *name;
    attribute_kind kind;
    uint32_t count;
    const void *values; /* inside the file's graph, so not aligned */
} attribute;

/* A graph input (a size of -1 is dynamic), a graph output or a constant. */
typedef struct {
    const char *name;
    engine_dtype dtype;
    shape shape;
} declaration;

typedef struct {
    declaration is;
    uint64_t offset, size; /* in the file */
    int quantised_bytes;   /* 1 or 2 for a float32 tensor that is stored as integers, else 0 */
    int scale_axis;
    uint32_t checksum;
    bool accounted_for; /* its checksum has held, or a cache stands in for it */
    const void *data;   /* NULL if every operator that uses it has packed its own copy */
} constant;

typedef struct {
    const struct op *op;
    const char *op_name, *name;
    uint32_t input_count, attribute_count;
    uint32_t *inputs;
    attribute *attributes;
    uint32_t reads;     /* of its result, by other nodes and as an output */
    place place;        /* after any fall back */
    uint32_t packed;    /* bit i: input i went into `params`, and is not needed again */
    const void *params; /* what the operator's `create` made */
} node;

/* Values are numbered in this order: inputs, constants, and then one for each node. */
typedef struct {
    atomic_int references;
    region memory;
    const kernels *kernels;
    uint64_t hash; /* of the header and the graph, which hold the checksums of all the rest */
    uint32_t input_count, constant_count, node_count, output_count;
    declaration *inputs, *outputs;
    constant *constants;
    node *nodes;
    uint32_t *output_values;
    bool placed;                    /* the file asks for a device */
    place place;                    /* the best that an operator has been given */
    struct allocation *allocations; /* weights on the device */
    struct unsaved *unsaved;        /* programs that the cache lacks */
    struct cache *cache;            /* NULL without one */
    notices notices;                /* from the load */
} model;

/* The node that computes the value, or NULL for an input or a constant. */
static inline node *model_producer(const model *m, uint32_t value) {
    uint32_t first = m->input_count + m->constant_count;
    return value < first ? NULL : &m->nodes[value - first];
}

static inline bool node_has_packed(const node *n, uint32_t input) {
    return input < 32 && (n->packed >> input & 1);
}
