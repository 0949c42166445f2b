/* Streams constants from the source to where they will be used, so that a model is in memory only
 * once. The checksum covers the very bytes that are used, whatever happens to the file meanwhile.
 */
#include "loader.h"

/* Small enough to stay in cache between the read, the checksum and the copy. */
#define CHUNK_BYTES 65536

constant *weights_find(loader *l, uint32_t input) {
    uint32_t index = l->node->inputs[input] - l->model->input_count;
    return index < l->model->constant_count ? &l->model->constants[index] : NULL;
}

constant *weights_take(loader *l, uint32_t input, int rank) {
    constant *c = weights_find(l, input);
    if (!c || c->is.dtype != ENGINE_FLOAT32 || c->is.shape.rank != rank ||
        shape_count(c->is.shape) == 0)
        loader_corrupt(l, "input %u is not a float32 constant of rank %d", input, rank);
    l->node->packed |= 1u << input;
    return c;
}

typedef struct {
    constant *constant;
    uint64_t done, size;
    uint32_t checksum;
} stream;

static stream stream_open(constant *c) {
    return (stream){.constant = c, .size = shape_count(c->is.shape) * dtype_size(c->is.dtype)};
}

/* Returns how many bytes it has put in `to`: none at the end, once the checksum has held. */
static size_t stream_next(loader *l, stream *s, void *to) {
    size_t size = MIN(s->size - s->done, CHUNK_BYTES);
    if (size == 0) {
        if (s->checksum != s->constant->checksum)
            loader_corrupt(l, "tensor '%s' fails its checksum", s->constant->is.name);
        s->constant->verified = true;
        return 0;
    }
    source_read(l->scope, l->source, s->constant->offset + s->done, to, size);
    s->checksum = l->model->kernels->crc32(s->checksum, to, size);
    s->done += size;
    return size;
}

void weights_read(loader *l, constant *c, void *to) {
    stream s = stream_open(c);
    while (stream_next(l, &s, (char *)to + s.done)) {
    }
}

const float *weights_vector(loader *l, uint32_t input, size_t count) {
    constant *c = weights_take(l, input, 1);
    if (c->is.shape.dims[0] != (int64_t)count)
        loader_corrupt(l, "input %u does not have %zu elements", input, count);
    float *values = region_alloc(l->scope, &l->scratch, count, sizeof *values);
    weights_read(l, c, values);
    return values;
}

size_t *weights_offsets(loader *l, size_t count) {
    if (count > l->offset_capacity) {
        l->offset_capacity = 2 * count;
        l->offsets = region_alloc_data(l->scope, &l->scratch,
                                       (uint64_t)l->offset_capacity * sizeof *l->offsets);
    }
    return l->offsets;
}

void weights_scatter(loader *l, constant *c, float *to, const size_t *row, const size_t *column,
                     size_t columns) {
    if (!l->chunk) l->chunk = region_alloc_data(l->scope, &l->scratch, CHUNK_BYTES);
    stream s = stream_open(c);
    size_t j = 0;
    for (size_t left; (left = stream_next(l, &s, l->chunk) / sizeof(float));) {
        for (const float *from = l->chunk; left;) {
            size_t run = MIN(left, columns - j);
            float *line = to + *row;
            for (size_t k = 0; k < run; k++) line[column[j + k]] = from[k];
            from += run;
            left -= run;
            j += run;
            if (j == columns) j = 0, row++;
        }
    }
}
