/* A load in progress, and what operators create themselves with. */
#pragma once

#include "../base/source.h"
#include "model.h"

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
    void (*expect)(struct loader *, uint64_t bytes); /* NULL unless memory is limited */
} loader;

/* loader.c */

/* How much the load has allocated so far. */
uint64_t loader_bytes(const loader *l);
/* It is about to fill so many bytes more. Fails if that could not be within its limit. */
void loader_expect(loader *l, uint64_t bytes);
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
