/* Tensors as strided views of buffers.
 *
 * Transposing, slicing and most reshaping only make a new view. That is also how images stay
 * channels-last in memory from one convolution to the next while the graph speaks of NCHW. */
#pragma once

#include "scope.h"

#define MAX_RANK ENGINE_MAX_RANK
/* Small enough that no count of bytes overflows a ptrdiff_t. */
#define MAX_ELEMENTS (sizeof(void *) == 8 ? INT64_C(1) << 30 : INT64_C(1) << 27)

typedef struct {
    int rank;
    int64_t dims[MAX_RANK];
} shape;

typedef struct {
    engine_dtype dtype;
    shape shape;
    int64_t strides[MAX_RANK]; /* in elements, as is the offset */
    int64_t offset;
    struct buffer *buffer;
} view;

typedef struct {
    char text[MAX_RANK * 21 + 3];
} shape_text;

size_t dtype_size(engine_dtype dtype);
const char *dtype_name(engine_dtype dtype);

/* No negative size, and at most MAX_ELEMENTS. Every view's shape is valid. */
bool shape_valid(shape s);
int64_t shape_count(shape s);
bool shape_equal(shape a, shape b);
/* The shape that both broadcast to, as in numpy, if there is one. */
bool shape_broadcast(shape a, shape b, shape *result);
shape_text shape_format(shape s);

view view_row_major(engine_dtype dtype, shape s, struct buffer *buffer);
bool view_is_row_major(view v);
view view_permute(view v, const int *order);
view view_move_axis(view v, int from, int to);
view view_slice(view v, int axis, int64_t start, int64_t count, int64_t step);
view view_broadcast(view v, shape s);
/* False where the elements would have to move. The counts must be equal. */
bool view_reshape(view v, shape s, view *result);
/* The axes, from the one with the largest stride to the one with the smallest. */
void view_memory_order(view v, int *order);
