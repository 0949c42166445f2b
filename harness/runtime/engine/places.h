/* Gives each node its place. The file says where it should run; the driver, where it can. */
#pragma once

#include "model/loader.h"

/* The steps of a load, in their order. */

/* Gives each node the place that it asks for, and opens the driver if one needs it. */
void places_read(loader *l);
/* Builds the kernels, moves the nodes that have none to the next place, and says so. */
void places_settle(loader *l);
/* The operator of the node being created, as its place does it. */
const struct op *places_operator(loader *l);
