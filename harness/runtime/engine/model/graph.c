/* Parses the graph part of a file. Every byte comes through `take`, which checks the bounds. */
#include "loader.h"

#include <inttypes.h>
#include <string.h>

/* Planning takes time that is quadratic in the number of nodes. */
#define MAX_NODES 65536

enum { STORED_INT8 = 3, STORED_INT16 = 5 };

typedef struct {
    loader *loader;
    const uint8_t *at, *end;
    uint32_t values; /* how many are defined so far */
} cursor;

int word_index(const char *words, const char *word) {
    for (int index = 0; words && *words; index++) {
        size_t length = strcspn(words, " ");
        if (!strncmp(words, word, length) && !word[length]) return index;
        words += length + (words[length] == ' ');
    }
    return -1;
}

static const void *take(cursor *c, uint64_t size) {
    if (size > (uint64_t)(c->end - c->at)) loader_corrupt(c->loader, "the graph ends too early");
    c->at += size;
    return c->at - size;
}

static uint32_t take_u32(cursor *c) {
    uint32_t value;
    memcpy(&value, take(c, sizeof value), sizeof value);
    return value;
}

/* Every item takes four bytes or more, so a false count cannot cause a huge allocation. */
static void *take_list(cursor *c, uint32_t *count, size_t item_size) {
    *count = take_u32(c);
    if (*count > (size_t)(c->end - c->at) / 4) loader_corrupt(c->loader, "a list is too long");
    return loader_alloc(c->loader, *count, item_size);
}

static const char *take_text(cursor *c) {
    uint32_t length = take_u32(c);
    const char *text = take(c, length + UINT64_C(1));
    if (text[length]) loader_corrupt(c->loader, "a name does not end");
    return text;
}

static uint32_t take_value(cursor *c) {
    uint32_t value = take_u32(c);
    if (value >= c->values) loader_corrupt(c->loader, "a value is used before it is set");
    node *producer = model_producer(c->loader->model, value);
    if (producer) producer->reads++;
    return value;
}

/* Only a constant may be quantised: for anything else, `quantised_bytes` is NULL. */
static declaration take_declaration(cursor *c, int *quantised_bytes) {
    declaration d = {.name = take_text(c)};
    uint32_t dtype = take_u32(c), rank = take_u32(c);
    if (quantised_bytes && (dtype == STORED_INT8 || dtype == STORED_INT16)) {
        *quantised_bytes = dtype == STORED_INT8 ? 1 : 2;
        dtype = ENGINE_FLOAT32;
    }
    if (dtype != ENGINE_FLOAT32 && dtype != ENGINE_INT64)
        loader_lacks(c->loader, "data type %" PRIu32 ", for '%s'", dtype, d.name);
    if (rank > MAX_RANK) loader_lacks(c->loader, "rank %" PRIu32 ", for '%s'", rank, d.name);
    d.dtype = dtype;
    d.shape.rank = rank;
    memcpy(d.shape.dims, take(c, rank * sizeof(int64_t)), rank * sizeof(int64_t));
    return d;
}

static constant take_constant(cursor *c, uint64_t *offset) {
    constant result = {.offset = *offset};
    result.is = take_declaration(c, &result.quantised_bytes);
    shape s = result.is.shape;
    if (!shape_valid(s))
        loader_corrupt(c->loader, "tensor '%s' has the shape %s", result.is.name,
                       shape_format(s).text);
    result.size = shape_count(s) * dtype_size(result.is.dtype);
    if (result.quantised_bytes) {
        uint32_t axis = take_u32(c);
        if (axis >= (uint32_t)s.rank)
            loader_corrupt(c->loader, "tensor '%s' has no axis for its scales", result.is.name);
        result.scale_axis = axis;
        result.size = s.dims[axis] * sizeof(float) + shape_count(s) * result.quantised_bytes;
    }
    result.checksum = take_u32(c);
    *offset += result.size;
    return result;
}

static attribute take_attribute(cursor *c) {
    attribute a = {.name = take_text(c)};
    uint32_t kind = take_u32(c);
    if (kind < ATTRIBUTE_INT || kind > ATTRIBUTE_FLOATS)
        loader_corrupt(c->loader, "attribute %s is of no known kind", a.name);
    a.kind = kind;
    if (kind == ATTRIBUTE_TEXT) {
        a.count = 1;
        a.values = take_text(c);
    } else {
        a.count = take_u32(c);
        a.values = take(c, (uint64_t)a.count * (kind == ATTRIBUTE_INT || kind == ATTRIBUTE_INTS
                                                    ? sizeof(int64_t)
                                                    : sizeof(float)));
    }
    return a;
}

static node take_node(cursor *c) {
    node n = {.op_name = take_text(c)};
    n.name = take_text(c);
    n.inputs = take_list(c, &n.input_count, sizeof *n.inputs);
    for (uint32_t i = 0; i < n.input_count; i++) n.inputs[i] = take_value(c);
    n.attributes = take_list(c, &n.attribute_count, sizeof *n.attributes);
    for (uint32_t i = 0; i < n.attribute_count; i++) n.attributes[i] = take_attribute(c);
    return n;
}

uint64_t graph_parse(loader *l, const uint8_t *bytes, size_t size, uint64_t weights_offset) {
    model *m = l->model;
    cursor c = {.loader = l, .at = bytes, .end = bytes + size};

    m->inputs = take_list(&c, &m->input_count, sizeof *m->inputs);
    for (uint32_t i = 0; i < m->input_count; i++, c.values++)
        m->inputs[i] = take_declaration(&c, NULL);

    m->constants = take_list(&c, &m->constant_count, sizeof *m->constants);
    for (uint32_t i = 0; i < m->constant_count; i++, c.values++)
        m->constants[i] = take_constant(&c, &weights_offset);

    m->nodes = take_list(&c, &m->node_count, sizeof *m->nodes);
    if (m->node_count > MAX_NODES) loader_lacks(l, "graphs of over %d nodes", MAX_NODES);
    for (uint32_t i = 0; i < m->node_count; i++, c.values++) m->nodes[i] = take_node(&c);

    m->outputs = take_list(&c, &m->output_count, sizeof *m->outputs);
    m->output_values = loader_alloc(l, m->output_count, sizeof *m->output_values);
    for (uint32_t i = 0; i < m->output_count; i++) {
        m->outputs[i] = take_declaration(&c, NULL);
        m->output_values[i] = take_value(&c);
    }
    if (c.at != c.end) loader_corrupt(l, "the graph has bytes left over");
    return weights_offset;
}
