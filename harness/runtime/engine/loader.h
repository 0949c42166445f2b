/* From the bytes of a .nb file (docs/nb-format.md) to a model. */
#pragma once

#include "model.h"
#include "source.h"

#define NEWEST_FORMAT 2

typedef struct loader {
    scope *scope;
    source *source;
    model *model;
    const engine_options *options;
    const char *device, *driver; /* OpenCL's names for them; NULL if no driver is in use */
    const char *cache_refusal;   /* why an earlier attempt gave up on the cache file, or NULL */
    struct packing *packing;     /* NULL unless a cache is being made for another device */
    region scratch;              /* freed when loading ends */
    char converter[24];
    node *node;                    /* the one being created */
    void *chunk, *quantised_chunk; /* weights pass through here */
    room workspace, scales;
} loader;

/* loader.c */

/* On success the caller holds the one reference to *result. */
engine_status model_load(source from, const engine_options *options, const kernels *k,
                         model **result, engine_error *error);
/* Loads for the sake of what goes to `packing`. The result cannot run. */
engine_status model_pack(source from, const kernels *layout, struct packing *packing,
                         model **result, engine_error *error);
void model_release(model *m);

/* How much the load has allocated so far. */
uint64_t loader_bytes(const loader *l);
/* Memory that lives as long as the model. */
void *loader_alloc(loader *l, uint64_t count, size_t size);
/* The file breaks the format's rules, or needs something that this runtime lacks. */
_Noreturn void loader_corrupt(loader *l, const char *format, ...) PRINTF_LIKE(2);
_Noreturn void loader_lacks(loader *l, const char *format, ...) PRINTF_LIKE(2);

/* graph.c */

/* Fills the model, which goes on pointing into `bytes`. Returns where the weights end. */
uint64_t graph_parse(loader *l, const uint8_t *bytes, size_t size, uint64_t weights_offset);
/* Whether `word` is one of the space-separated `words`, and which: otherwise -1. */
int word_index(const char *words, const char *word);

/* attributes.c: of the node being created. An attribute that is absent has its default. */

int64_t attribute_int(loader *l, const char *name, int64_t fallback, int64_t low, int64_t high);
float attribute_float(loader *l, const char *name, float fallback);
const char *attribute_text(loader *l, const char *name, const char *fallback);
/* The index among the space-separated `choices`; -1 if it is absent. */
int attribute_choice(loader *l, const char *name, const char *choices);
/* `values` holds the defaults, and exactly `count` are expected. */
void attribute_ints(loader *l, const char *name, int *values, int count, int low, int high);
void attribute_floats(loader *l, const char *name, float *values, int count);
/* Of a list of integers. */
int attribute_length(loader *l, const char *name, int most);
/* Up to MAX_RANK distinct axes. Returns how many. */
int attribute_axes(loader *l, const char *name, int *axes);

/* weights.c */

/* The node's input if it is a constant, else NULL. */
constant *weights_find(loader *l, uint32_t input);
/* The node's input, which must be a float32 constant of this rank and not empty. The operator
 * will keep its own copy, so the model does not. */
constant *weights_take(loader *l, uint32_t input, int rank);
/* Reads the constant in its own order. A quantised one is always expanded to float32. */
void weights_read(loader *l, constant *c, void *to);
/* Takes and reads the node's input, a vector of `count` floats. Valid until loading ends. */
const float *weights_vector(loader *l, uint32_t input, size_t count);
/* The constant in its own order, for as long as the model lives. */
const void *weights_keep(loader *l, constant *c);
/* Scratch memory, such as for the tables of weights_scatter. Valid until the next call. */
void *weights_workspace(loader *l, uint64_t count, size_t size);

/* Reads a constant as a matrix with `columns` columns, and puts element (i, j) at row[i] +
 * column[j] of a result of `count` elements. The others are zero. */
typedef struct {
    const size_t *row, *column;
    size_t columns;
    uint64_t count;
} scattering;

/* The result lives as long as the model, and may come from a cache: see packed.h. */
const float *weights_scatter(loader *l, constant *c, scattering how);

/* These two are for a constant that is stored as int8 with a scale for each row. */
const void *weights_scatter_bytes(loader *l, constant *c, scattering how);
/* Gives each row's scale, and the sum of its bytes times `factors`, which must fit. */
void weights_sum_rows(loader *l, constant *c, const int16_t *factors, size_t columns, float *scales,
                      int32_t *sums);
