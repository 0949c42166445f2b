#include "loader.h"

#include <stdarg.h>
#include <stdio.h>

uint64_t loader_bytes(const loader *l) {
    return l->model->memory.size + l->scratch.size + l->workspace.size;
}

void loader_expect(loader *l, uint64_t bytes) {
    if (l->expect) l->expect(l, bytes);
}

void *loader_alloc(loader *l, uint64_t count, size_t size) {
    loader_expect(l, count * size);
    return region_alloc(l->scope, &l->model->memory, count, size);
}

void loader_corrupt(loader *l, const char *format, ...) {
    char detail[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    if (l->node)
        scope_fail(l->scope, ENGINE_MODEL_CORRUPT, "model file is corrupt: %s '%s': %s",
                   l->node->op_name, l->node->name, detail);
    scope_fail(l->scope, ENGINE_MODEL_CORRUPT, "model file is corrupt: %s", detail);
}

void loader_lacks(loader *l, const char *format, ...) {
    char detail[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    scope_fail(l->scope, ENGINE_UNSUPPORTED,
               "unsupported operator: the file (converter %s) needs what runtime %s lacks: %s",
               l->converter, engine_version(), detail);
}
