#include "view.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

size_t dtype_size(engine_dtype dtype) {
    return dtype == ENGINE_INT64 ? 8 : 4;
}

const char *dtype_name(engine_dtype dtype) {
    switch (dtype) {
    case ENGINE_FLOAT32: return "float32";
    case ENGINE_INT32: return "int32";
    case ENGINE_INT64: return "int64";
    }
    return "an unknown type";
}

bool shape_valid(shape s) {
    int64_t count = 1;
    for (int i = 0; i < s.rank; i++) {
        if (s.dims[i] < 0 || s.dims[i] > MAX_ELEMENTS) return false;
        count *= MAX(s.dims[i], 1); /* an empty tensor's strides must not overflow either */
        if (count > MAX_ELEMENTS) return false;
    }
    return true;
}

int64_t shape_count(shape s) {
    int64_t count = 1;
    for (int i = 0; i < s.rank; i++) count *= s.dims[i];
    return count;
}

bool shape_equal(shape a, shape b) {
    return a.rank == b.rank && !memcmp(a.dims, b.dims, a.rank * sizeof *a.dims);
}

bool shape_broadcast(shape a, shape b, shape *result) {
    if (a.rank < b.rank) return shape_broadcast(b, a, result);
    *result = a;
    for (int i = 0; i < b.rank; i++) {
        int64_t *size = &result->dims[a.rank - b.rank + i];
        if (*size == 1) *size = b.dims[i];
        if (b.dims[i] != 1 && b.dims[i] != *size) return false;
    }
    return true;
}

shape_text shape_format(shape s) {
    shape_text out = {"["};
    size_t at = 1;
    for (int i = 0; i < s.rank; i++)
        at += snprintf(out.text + at, sizeof out.text - at, "%s%" PRId64, i ? "," : "", s.dims[i]);
    out.text[at] = ']';
    return out;
}

view view_row_major(engine_dtype dtype, shape s, struct buffer *buffer) {
    view v = {.dtype = dtype, .shape = s, .buffer = buffer};
    int64_t stride = 1;
    for (int i = s.rank - 1; i >= 0; i--) {
        v.strides[i] = stride;
        stride *= s.dims[i];
    }
    return v;
}

bool view_is_row_major(view v) {
    view dense = view_row_major(v.dtype, v.shape, NULL);
    for (int i = 0; i < v.shape.rank; i++)
        if (v.shape.dims[i] != 1 && v.strides[i] != dense.strides[i]) return false;
    return true;
}

view view_permute(view v, const int *order) {
    view result = v;
    for (int i = 0; i < v.shape.rank; i++) {
        result.shape.dims[i] = v.shape.dims[order[i]];
        result.strides[i] = v.strides[order[i]];
    }
    return result;
}

view view_move_axis(view v, int from, int to) {
    int order[MAX_RANK] = {0};
    for (int i = 0, other = 0; i < v.shape.rank; i++) {
        if (other == from) other++;
        order[i] = i == to ? from : other++;
    }
    return view_permute(v, order);
}

view view_slice(view v, int axis, int64_t start, int64_t count, int64_t step) {
    if (count > 0) v.offset += start * v.strides[axis];
    if (count > 1) v.strides[axis] *= step;
    v.shape.dims[axis] = count;
    return v;
}

view view_broadcast(view v, shape s) {
    view result = v;
    result.shape = s;
    for (int i = 0; i < s.rank; i++) {
        int own = i - (s.rank - v.shape.rank);
        result.strides[i] = own >= 0 && v.shape.dims[own] == s.dims[i] ? v.strides[own] : 0;
    }
    return result;
}

bool view_reshape(view v, shape s, view *result) {
    *result = view_row_major(v.dtype, s, v.buffer);
    result->offset = v.offset;
    if (shape_count(s) == 0) return true;
    /* From the inside out, each new axis is cut from a run of evenly spaced elements. */
    int64_t run = 1, stride = 1;
    for (int i = s.rank - 1, old = v.shape.rank - 1; i >= 0; i--) {
        for (; run % s.dims[i]; old--) {
            if (v.shape.dims[old] == 1) continue;
            if (run == 1) stride = v.strides[old];
            if (v.strides[old] != stride * run) return false;
            run *= v.shape.dims[old];
        }
        result->strides[i] = stride;
        stride *= s.dims[i];
        run /= s.dims[i];
    }
    return true;
}

void view_memory_order(view v, int *order) {
    for (int i = 0; i < v.shape.rank; i++) {
        int at = i;
        for (; at > 0 && llabs(v.strides[order[at - 1]]) < llabs(v.strides[i]); at--)
            order[at] = order[at - 1];
        order[at] = i;
    }
}
