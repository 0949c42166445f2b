/* Where a node runs and a tensor lies. The file says where it should; the driver, where it can. */
#pragma once

#include "scope.h"

typedef enum { PLACE_CPU, PLACE_IMAGE, PLACE_HALF, PLACE_BUFFER, PLACE_COUNT } place;

static inline bool place_has_images(place where) {
    return where == PLACE_IMAGE || where == PLACE_HALF;
}

const char *place_name(place where);

struct loader;

/* The steps of a load, in their order. */

/* Gives each node the place that it asks for, and opens the driver if one needs it. */
void places_read(struct loader *l);
/* Builds the kernels, moves the nodes that have none to the next place, and says so. */
void places_settle(struct loader *l);
/* The operator of the node being created, as its place does it. */
const struct op *places_operator(struct loader *l);
