#include "load.h"
#include "model/weights.h"
#include "opencl/opencl.h"
#include "ops/ops.h"
#include "places.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files are read without byte swapping");

typedef struct {
    char magic[8];
    char converter[24];
    uint32_t format, needs_size;
    uint64_t length;
    uint32_t graph_size, needs_checksum, graph_checksum, checksum;
} header;

_Static_assert(sizeof(header) == 64, "the header has no padding");

#define NEWEST_FORMAT 2
#define EMPTY_HASH UINT64_C(0xcbf29ce484222325)

static const char MAGIC[] = "\x89HNB\r\n\x1a\n";
/* What a file may need besides operators. */
static const char FEATURES[] = "int8-weights int16-weights";

/* Paddle-Lite's files have no magic: they start with a small 16-bit number and a version. */
static bool is_paddle_lite(const header *h) {
    const unsigned char *bytes = (const unsigned char *)h->magic;
    return bytes[0] <= 2 && bytes[1] == 0 && (bytes[2] == 'v' || isxdigit(bytes[2])) &&
           isalnum(bytes[3]);
}

static header read_header(loader *l) {
    header h = {0};
    size_t present = MIN(l->source->size, sizeof h);
    source_read(l->scope, l->source, 0, &h, present);
    if (is_paddle_lite(&h))
        scope_fail(l->scope, ENGINE_UNSUPPORTED,
                   "this is a Paddle-Lite model file, which runtime %s cannot load: convert the "
                   "source model with `harness opt`",
                   engine_version());
    if (memcmp(h.magic, MAGIC, MIN(present, sizeof h.magic)))
        loader_corrupt(l, "not a model file of this runtime: it lacks the magic bytes");
    source_require(l->scope, l->source, sizeof h);
    if (l->model->kernels->crc32(0, &h, offsetof(header, checksum)) != h.checksum)
        loader_corrupt(l, "the header fails its checksum");

    memcpy(l->converter, h.converter, sizeof l->converter - 1);
    l->source->expected_size = h.length;
    source_require(l->scope, l->source, h.length);
    if (l->source->size > h.length)
        loader_corrupt(l, "it has %" PRIu64 " bytes, but its header says %" PRIu64, l->source->size,
                       h.length);
    return h;
}

/* The bytes are followed by a NUL, and live as long as the model. */
static void *read_part(loader *l, uint64_t offset, uint32_t size, uint32_t checksum,
                       const char *what) {
    if (offset + size > l->source->size) loader_corrupt(l, "%s runs past the end", what);
    void *bytes = loader_alloc(l, size + UINT64_C(1), 1);
    source_read(l->scope, l->source, offset, bytes, size);
    if (l->model->kernels->crc32(0, bytes, size) != checksum)
        loader_corrupt(l, "%s fails its checksum", what);
    return bytes;
}

/* The converter's version alone is never a reason to refuse: only what the file uses is. */
static void check_needs(loader *l, const header *h) {
    char *needs = read_part(l, sizeof *h, h->needs_size, h->needs_checksum, "the needs list");
    char missing[240] = "", *rest;
    for (char *need = strtok_r(needs, " ", &rest); need; need = strtok_r(NULL, " ", &rest)) {
        size_t at = strlen(missing);
        if (!op_find(need) && word_index(FEATURES, need) < 0)
            snprintf(missing + at, sizeof missing - at, "%s%s", at ? ", " : "", need);
    }
    if (h->format > NEWEST_FORMAT)
        scope_fail(l->scope, ENGINE_UNSUPPORTED,
                   "version mismatch: the file has format %" PRIu32
                   " (converter %s), and runtime %s reads up to format %d%s%s",
                   h->format, l->converter, engine_version(), NEWEST_FORMAT,
                   *missing ? "; it lacks: " : "", missing);
    if (*missing) loader_lacks(l, "%s", missing);
}

static void keep_constant(loader *l, uint32_t value) {
    model *m = l->model;
    uint32_t index = value - m->input_count;
    if (index >= m->constant_count || m->constants[index].data) return;
    m->constants[index].data = weights_keep(l, &m->constants[index]);
}

static void create_node(loader *l, node *n) {
    l->node = n;
    n->op = op_find(n->op_name);
    if (!n->op) loader_lacks(l, "%s", n->op_name);
    for (uint32_t i = 0; i < n->attribute_count; i++)
        if (strcmp(n->attributes[i].name, "place") &&
            word_index(n->op->attributes, n->attributes[i].name) < 0)
            loader_lacks(l, "%s with the attribute %s", n->op_name, n->attributes[i].name);
    if (n->input_count < n->op->min_inputs) loader_corrupt(l, "too few inputs");
    if (n->input_count > n->op->max_inputs)
        loader_lacks(l, "%s with %" PRIu32 " inputs", n->op_name, n->input_count);

    n->op = places_operator(l);
    if (n->op->create) n->params = n->op->create(l, n);
    for (uint32_t i = 0; i < n->input_count; i++)
        if (!node_has_packed(n, i)) keep_constant(l, n->inputs[i]);
    l->node = NULL;
}

/* FNV-1a. */
static uint64_t hash_of(uint64_t hash, const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

static void reserve_weights(loader *l) {
    model *m = l->model;
    uint64_t elements = 0;
    for (uint32_t i = 0; i < m->constant_count; i++)
        elements += shape_count(m->constants[i].is.shape);
    /* With room for padding. What is left untouched takes no memory. */
    region_reserve(l->scope, &m->memory, (elements + elements / 32) * sizeof(float));
}

static void load(scope *s, void *argument) {
    loader *l = argument;
    model *m = l->model;
    l->scope = s;
    source_open(s, l->source);
    header h = read_header(l);
    check_needs(l, &h);

    uint64_t offset = sizeof h + (uint64_t)h.needs_size;
    const uint8_t *graph = read_part(l, offset, h.graph_size, h.graph_checksum, "the graph");
    if (graph_parse(l, graph, h.graph_size, offset + h.graph_size) != h.length)
        loader_corrupt(l, "the weights do not end where the file does");
    if (l->options->cache || l->packing)
        m->hash = hash_of(hash_of(EMPTY_HASH, &h, sizeof h), graph, h.graph_size);

    places_read(l);
    cache_open(l);
    places_settle(l);
    if (!l->packing && m->place == PLACE_CPU && !cache_is_accepted(m->cache)) reserve_weights(l);
    for (uint32_t i = 0; i < m->node_count; i++) create_node(l, &m->nodes[i]);
    for (uint32_t i = 0; i < m->output_count; i++) keep_constant(l, m->output_values[i]);
    /* Damage is reported even where nothing would have used the damaged bytes. */
    for (uint32_t i = 0; i < m->constant_count; i++)
        if (!m->constants[i].accounted_for) keep_constant(l, m->input_count + i);
    /* A driver has finished its programs only after the first run. */
    if (!l->device) cache_save(m->cache, &m->notices);
}

static engine_status attempt(loader l, source from, const kernels *k, model **result,
                             engine_error *error) {
    model *m = l.model = calloc(1, sizeof *m);
    if (!m) return error_set(error, ENGINE_OUT_OF_MEMORY, "out of memory: cannot allocate a model");
    atomic_init(&m->references, 1);
    m->kernels = k;
    l.source = &from;

    engine_error cause;
    engine_status status = scope_run(load, &l, &cause);
    if (l.packing) l.packing->loader_bytes = loader_bytes(&l);
    region_free(&l.scratch);
    room_free(&l.workspace);
    room_free(&l.scales);
    bool changed = status != ENGINE_OK && source_has_changed(&from);
    source_close(&from);
    if (status == ENGINE_OK) {
        *result = m;
        return status;
    }
    model_release(m);
    return error_set(
        error, status, "%s%s", cause.message,
        changed ? "; the model file changed while it was being read: replace it by renaming" : "");
}

/* A long path loses its start, so that it cannot crowd out the cause. */
static engine_status blame(const char *path, engine_status status, const char *cause,
                           const char *earlier, engine_error *error) {
    size_t excess = strlen(path) - MIN(strlen(path), 200);
    return error_set(error, status, "%s%s: %s%s%s", excess ? "..." : "", path + excess, cause,
                     earlier ? ", after " : "", earlier ? earlier : "");
}

engine_status model_load(source from, const engine_options *options, const kernels *k,
                         model **result, engine_error *error) {
    loader l = {.options = options};
    engine_error cause, refusal;
    engine_status status = attempt(l, from, k, result, &cause);
    if (status == ENGINE_CACHE_MISMATCH) {
        if (options->cache_required)
            return blame(options->cache, status, cause.message, NULL, error);
        refusal = cause;
        l.cache_refusal = refusal.message;
        status = attempt(l, from, k, result, &cause);
    }
    if (status == ENGINE_OK) return status;
    return blame(from.path ? from.path : "buffer", status, cause.message, l.cache_refusal, error);
}

engine_status model_pack(source from, const kernels *layout, packing *to, model **result,
                         engine_error *error) {
    const engine_options defaults = ENGINE_OPTIONS_INIT;
    loader l = {.options = &defaults, .packing = to, .expect = to->expect};
    engine_error cause;
    engine_status status = attempt(l, from, layout, result, &cause);
    return status == ENGINE_OK ? status : blame(from.path, status, cause.message, NULL, error);
}

void model_release(model *m) {
    if (atomic_fetch_sub(&m->references, 1) > 1) return;
    opencl_release(m->allocations);
    cache_close(m->cache);
    region_free(&m->memory);
    free(m);
}
