/* Streams constants from the source to where they will be used, so that a model is in memory only
 * once. The checksum covers the very bytes that are used, whatever happens to the file meanwhile.
 */
#include "weights.h"
#include "packed.h"

#include <string.h>

/* Small enough to stay in cache between the read, the checksum and the copy. */
#define CHUNK_BYTES 65536
/* A smaller constant is not worth an entry in a cache. */
#define LEAST_CACHED_BYTES 4096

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
    bool as_stored; /* its elements are not expanded */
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
    s.scales = room_take(l->scope, &l->scales, (uint64_t)s.scale_count * sizeof *s.scales);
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
        c->accounted_for = true;
        return 0;
    }
    if (!c->quantised_bytes || s->as_stored) {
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
    loader_expect(l, (uint64_t)count * sizeof(float));
    float *values = region_alloc(l->scope, &l->scratch, count, sizeof *values);
    weights_read(l, c, values);
    return values;
}

void *weights_workspace(loader *l, uint64_t count, size_t size) {
    if (count * size > l->workspace.size) loader_expect(l, count * size - l->workspace.size);
    return room_take(l->scope, &l->workspace, count * size);
}

static void *chunk_of(loader *l) {
    if (!l->chunk) l->chunk = region_alloc_data(l->scope, &l->scratch, CHUNK_BYTES);
    return l->chunk;
}

static void read_piece(loader *l, constant *c, const packed *p) {
    stream s = stream_open(l, c);
    char *chunk = chunk_of(l);
    for (uint64_t at = 0, size; (size = stream_next(l, &s, chunk)); at += size) {
        uint64_t begin = MAX(at, p->begin), end = MIN(at + size, p->end);
        if (begin < end)
            memcpy((char *)p->data + (begin - p->begin), chunk + (begin - at), end - begin);
    }
}

const void *weights_keep(loader *l, constant *c) {
    uint64_t size = shape_count(c->is.shape) * dtype_size(c->is.dtype);
    if (size < LEAST_CACHED_BYTES) {
        void *data = region_alloc_data(l->scope, &l->model->memory, size);
        weights_read(l, c, data);
        return data;
    }
    packed p = packed_open(l, c, NULL, size, IN_PIECES);
    while (packed_next(l, &p))
        if (p.piece_size == size)
            weights_read(l, c, p.data);
        else
            read_piece(l, c, &p);
    return p.data;
}

/* A constant as a matrix: a run is as much of one row as the current chunk has. */
typedef struct {
    stream stream;
    size_t columns, element_size;
    size_t row, begin, end; /* of the run, whose first element is at `from` */
    const char *from;
    size_t left; /* elements of the chunk after the run */
} runs;

static runs runs_open(loader *l, constant *c, size_t columns, size_t element_size) {
    if (element_size == 1 && (c->quantised_bytes != 1 || c->scale_axis != 0))
        loader_corrupt(l, "tensor '%s' is not int8 with scales on its first axis", c->is.name);
    runs r = {.stream = stream_open(l, c), .columns = columns, .element_size = element_size};
    r.stream.as_stored = element_size == 1;
    return r;
}

static inline bool runs_next(loader *l, runs *r) {
    if (r->left) {
        r->from += (r->end - r->begin) * r->element_size;
    } else {
        r->from = chunk_of(l);
        r->left = stream_next(l, &r->stream, l->chunk) / r->element_size;
    }
    if (r->end == r->columns) r->row++, r->end = 0;
    r->begin = r->end;
    r->end = MIN(r->columns, r->begin + r->left);
    r->left -= r->end - r->begin;
    return r->end > r->begin;
}

typedef struct {
    size_t begin, end;
} span;

/* The positions in `table` that can reach `piece`, once something from `other` is added. */
static span reaching(span piece, const size_t *table, size_t count, const size_t *other,
                     size_t other_count) {
    size_t most = 0;
    for (size_t i = 0; i < other_count; i++) most = MAX(most, other[i]);
    span found = {count, 0};
    for (size_t i = 0; i < count; i++)
        if (table[i] < piece.end && table[i] + most >= piece.begin)
            found = (span){MIN(found.begin, i), i + 1};
    return found;
}

/* Inlined, so that each caller has loops for its own size of element. */
#define SPECIALISED static inline __attribute__((always_inline))

SPECIALISED void scatter_whole(loader *l, constant *c, scattering how, char *to,
                               const size_t size) {
    for (runs r = runs_open(l, c, how.columns, size); runs_next(l, &r);) {
        const char *from = r.from;
        char *line = to + how.row[r.row] * size;
        for (size_t j = r.begin, end = r.end; j < end; j++, from += size)
            memcpy(line + how.column[j] * size, from, size);
    }
}

SPECIALISED void scatter_piece(loader *l, constant *c, scattering how, char *to, span piece,
                               const size_t size) {
    size_t row_count = shape_count(c->is.shape) / how.columns;
    span rows = reaching(piece, how.row, row_count, how.column, how.columns);
    span columns = reaching(piece, how.column, how.columns, how.row, row_count);
    for (runs r = runs_open(l, c, how.columns, size); runs_next(l, &r);) {
        if (r.row < rows.begin || r.row >= rows.end) continue;
        for (size_t j = MAX(r.begin, columns.begin); j < MIN(r.end, columns.end); j++) {
            size_t at = how.row[r.row] + how.column[j];
            if (at >= piece.begin && at < piece.end)
                memcpy(to + (at - piece.begin) * size, r.from + (j - r.begin) * size, size);
        }
    }
}

SPECIALISED const void *scatter(loader *l, constant *c, scattering how, const size_t size,
                                bool widened) {
    packed p = packed_open(l, c, "weights", how.count * size, IN_PIECES);
    while (packed_next(l, &p)) {
        if (how.count > (uint64_t)shape_count(c->is.shape)) memset(p.data, 0, p.end - p.begin);
        if (p.piece_size == p.size)
            scatter_whole(l, c, how, p.data, size);
        else
            scatter_piece(l, c, how, p.data, (span){p.begin / size, p.end / size}, size);
        int16_t *pairs = p.data;
        for (size_t i = 0; widened && i < (p.end - p.begin) / 2; i++) pairs[i] = (int8_t)pairs[i];
    }
    return p.data;
}

const float *weights_scatter(loader *l, constant *c, scattering how) {
    return scatter(l, c, how, sizeof(float), false);
}

const void *weights_scatter_bytes(loader *l, constant *c, scattering how, bool widened) {
    return scatter(l, c, how, 1, widened);
}

void weights_visit_rows(loader *l, constant *c, int8_t *bytes, size_t columns, row_visitor *visit,
                        void *context) {
    for (runs r = runs_open(l, c, columns, 1); runs_next(l, &r);) {
        memcpy(bytes + r.begin, r.from, r.end - r.begin);
        if (r.end == columns) visit(context, r.row, r.stream.scales[r.row], bytes);
    }
}
