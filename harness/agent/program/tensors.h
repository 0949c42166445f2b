/* Tensors as they lie in mapped files (docs/internals/worker-protocol.md), and their comparison.
 *
 * A sample's goldens are followed by as many allowances: one float64 for all elements, or
 * float32s, the least and then one for each element. */
#ifndef AGENT_TENSORS_H
#define AGENT_TENSORS_H

#include "plan.h"

enum { MAX_RANK = 8 };

typedef struct {
    uint32_t dtype, rank;
    uint64_t data, next;
    int64_t shape[MAX_RANK];
} Record;

void goldens_open(void);

/* The size of the largest sample's goldens. */
size_t goldens_largest(void);

/* The size of `count` tensors, or more than `capacity` if they do not lie within it. */
uint64_t tensors_size(const char *tensors, int count, size_t capacity);

/* Whether each element is within what it is allowed. Raises *max_error to the largest finite error.
 * `outputs` has passed tensors_size. */
bool tensors_match(const char *outputs, int count, const Sample *sample, double *max_error);

/* Appends to the file that the host fetches, and gives the offset there. */
int64_t tensors_save(const char *tensors, size_t size);

#endif
