/* Walks several views of one shape together, in the memory order of the first, a rectangle at a
 * time. Axes that all the views lay out alike are merged, so rectangles are as large as can be. */
#pragma once

#include "../base/view.h"

#define WALK_VIEWS 3

/* Axis 0 is the columns of a rectangle and axis 1 its rows; both always exist. */
typedef struct {
    int rank;
    size_t dims[MAX_RANK];
    ptrdiff_t strides[WALK_VIEWS][MAX_RANK];
} walk;

typedef struct {
    size_t rows, columns;
    ptrdiff_t offsets[WALK_VIEWS];
} rectangle;

walk walk_over(const view *views, int count);
/* The next rectangle of the elements [*at, end), if there is one. Advances *at. */
bool walk_next(const walk *w, size_t *at, size_t end, rectangle *r);
