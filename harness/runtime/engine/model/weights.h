/* The constants of the node being created. */
#pragma once

#include "loader.h"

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

/* These two are for a constant that is stored as int8 with a scale for each row. If `widened`,
 * every byte goes to an even position, and its sign to the next. */
const void *weights_scatter_bytes(loader *l, constant *c, scattering how, bool widened);
/* Reads each row in turn into `bytes`, and shows it to `visit` with its scale. */
typedef void row_visitor(void *context, size_t row, float scale, const int8_t *bytes);
void weights_visit_rows(loader *l, constant *c, int8_t *bytes, size_t columns, row_visitor *visit,
                        void *context);
