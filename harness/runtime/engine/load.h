/* From the bytes of a .nb file (docs/internals/nb-format.md) to a model. */
#pragma once

#include "model/packed.h"

/* On success the caller holds the one reference to *result. */
engine_status model_load(source from, const engine_options *options, const kernels *k,
                         model **result, engine_error *error);
/* Loads for the sake of what goes to `packing`. The result cannot run. */
engine_status model_pack(source from, const kernels *layout, packing *to, model **result,
                         engine_error *error);
void model_release(model *m);
