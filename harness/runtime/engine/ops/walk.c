#include "walk.h"

walk walk_over(const view *views, int count) {
    int order[MAX_RANK];
    view_memory_order(views[0], order);
    walk w = {.dims = {1, 1}};
    for (int i = views[0].shape.rank - 1; i >= 0; i--) {
        int axis = order[i];
        int64_t size = views[0].shape.dims[axis];
        if (size == 1) continue;
        bool merges = w.rank > 0;
        for (int v = 0; merges && v < count; v++)
            merges =
                views[v].strides[axis] == w.strides[v][w.rank - 1] * (int64_t)w.dims[w.rank - 1];
        if (merges) {
            w.dims[w.rank - 1] *= size;
            continue;
        }
        for (int v = 0; v < count; v++) w.strides[v][w.rank] = views[v].strides[axis];
        w.dims[w.rank++] = size;
    }
    w.rank = MAX(w.rank, 2);
    return w;
}

bool walk_next(const walk *w, size_t *at, size_t end, rectangle *r) {
    if (*at == end) return false;
    size_t index[MAX_RANK] = {0}, rest = *at, left = end - *at;
    *r = (rectangle){.rows = 1};
    for (int axis = 0; rest; axis++) {
        index[axis] = rest % w->dims[axis];
        rest /= w->dims[axis];
        for (int v = 0; v < WALK_VIEWS; v++)
            r->offsets[v] += (ptrdiff_t)index[axis] * w->strides[v][axis];
    }
    r->columns = MIN(w->dims[0] - index[0], left);
    if (r->columns == w->dims[0]) r->rows = MIN(w->dims[1] - index[1], left / r->columns);
    *at += r->rows * r->columns;
    return true;
}
