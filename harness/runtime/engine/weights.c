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
    uint64_t done; /* bytes of the file */
    uint32_t checksum;
    /* Of a quantised constant: each scale in turn covers `run` elements, round and round. */
    float *scales;
    size_t scale_count, run, elements_done;
} stream;

static void stream_read(loader *l, stream *s, void *to, size_t size) {
    source_read(l->scope, l->source, s->constant->offset + s->done, to, size);
    s->checksum = l->model->kernels->crc32(s->checksum, to, size);
    s->done += size;
}

static stream stream_open(loader *l, constant *c) {
    stream s = {.constant = c, .run = 1};
    if (!c->quantised_bytes) return s;
    s.scale_count = c->is.shape.dims[c->scale_axis];
    for (int i = c->scale_axis + 1; i < c->is.shape.rank; i++) s.run *= c->is.shape.dims[i];
    s.scales = region_alloc(l->scope, &l->scratch, s.scale_count, sizeof *s.scales);
    stream_read(l, &s, s.scales, s.scale_count * sizeof *s.scales);
    if (!l->quantised_chunk)
        l->quantised_chunk = region_alloc_data(l->scope, &l->scratch, CHUNK_BYTES / 2);
    return s;
}

static void expand(stream *s, const void *from, float *restrict to, size_t count) {
    if (s->constant->quantised_bytes == 1)
        for (size_t i = 0; i < count; i++) to[i] = ((const int8_t *)from)[i];
    else
        for (size_t i = 0; i < count; i++) to[i] = ((const int16_t *)from)[i];
    for (size_t part; count; to += part, count -= part, s->elements_done += part) {
        size_t index = s->elements_done / s->run % s->scale_count;
        const float *scale = &s->scales[index];
        part =
            MIN(count, s->run == 1 ? s->scale_count - index : s->run - s->elements_done % s->run);
        if (s->run == 1)
            for (size_t i = 0; i < part; i++) to[i] *= scale[i];
        else
            for (size_t i = 0; i < part; i++) to[i] *= *scale;
    }
}

/* Returns how many bytes it has put in `to`: none at the end, once the checksum has held. */
static size_t stream_next(loader *l, stream *s, void *to) {
    constant *c = s->constant;
    uint64_t left = c->size - s->done;
    if (left == 0) {
        if (s->checksum != c->checksum)
            loader_corrupt(l, "tensor '%s' fails its checksum", c->is.name);
        c->verified = true;
        return 0;
    }
    if (!c->quantised_bytes) {
        stream_read(l, s, to, MIN(left, CHUNK_BYTES));
        return MIN(left, CHUNK_BYTES);
    }
    size_t count = MIN(left / c->quantised_bytes, CHUNK_BYTES / sizeof(float));
    stream_read(l, s, l->quantised_chunk, count * c->quantised_bytes);
    expand(s, l->quantised_chunk, to, count);
    return count * sizeof(float);
}

void weights_read(loader *l, constant *c, void *to) {
    stream s = stream_open(l, c);
    for (size_t size; (size = stream_next(l, &s, to));) to = (char *)to + size;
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
    stream s = stream_open(l, c);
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

const float *weights_scatter_bytes(loader *l, constant *c, int8_t *to, const size_t *row,
                                   const size_t *column, size_t columns) {
    if (c->quantised_bytes != 1 || c->scale_axis != 0)
        loader_corrupt(l, "tensor '%s' is not int8 with scales on its first axis", c->is.name);
    stream s = stream_open(l, c);
    const int8_t *from = l->quantised_chunk;
    for (size_t j = 0, size; (size = MIN(c->size - s.done, CHUNK_BYTES / 2));) {
        stream_read(l, &s, l->quantised_chunk, size);
        for (size_t i = 0; i < size; i++) {
            to[*row + column[j]] = from[i];
            if (++j == columns) j = 0, row++;
        }
    }
    stream_next(l, &s, NULL); /* checks the sum */
    return s.scales;
}
