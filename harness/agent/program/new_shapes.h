/* A stream of shapes that never repeats, for the first lane. It runs one spare set of inputs, in
 * the case's own copy of their file, whose shapes are written anew before each call. */
#ifndef AGENT_NEW_SHAPES_H
#define AGENT_NEW_SHAPES_H

#include "plan.h"

extern int64_t new_shapes_taken;

/* Whether the first lane's next call is to have a new shape. If so, the spare inputs now have it. */
bool new_shapes_take(void);

/* Those of the last such call, as "1,3,48,213". */
const char *new_shapes_last(void);

#endif
