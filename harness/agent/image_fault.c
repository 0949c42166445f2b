/* An OpenCL layer, which the loader puts between any runtime and its driver. It has the driver
 * take every image as read-only, so the driver's own compiler rejects a kernel that writes one. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { SUCCESS = 0, INVALID_VALUE = -30, LAYER_API_VERSION = 0x4240, VERSION = 100 };
enum { BUILD_PROGRAM = 30, MOST_ENTRIES = 512 }; /* in the loader's table of functions */

typedef void entry(void);
typedef int32_t build(void *program, uint32_t count, void *devices, const char *options,
                      entry *notify, void *context);

static entry *table[MOST_ENTRIES];
static build *next;

static int32_t build_program(void *program, uint32_t count, void *devices, const char *options,
                             entry *notify, void *context) {
    char spoilt[4096];
    snprintf(spoilt, sizeof spoilt, "-D__write_only=__read_only -Dwrite_only=read_only %s",
             options ? options : "");
    return next(program, count, devices, spoilt, notify, context);
}

int32_t clGetLayerInfo(uint32_t name, size_t size, void *value, size_t *needed) {
    const uint32_t version = VERSION;
    if (name != LAYER_API_VERSION || (value && size < sizeof version)) return INVALID_VALUE;
    if (value) memcpy(value, &version, sizeof version);
    if (needed) *needed = sizeof version;
    return SUCCESS;
}

/* The loader fills the entries that are left NULL. */
int32_t clInitLayer(uint32_t count, entry *const *below, uint32_t *given, entry *const **ours) {
    if (count <= BUILD_PROGRAM || count > MOST_ENTRIES) return INVALID_VALUE;
    next = (build *)below[BUILD_PROGRAM];
    table[BUILD_PROGRAM] = (entry *)build_program;
    *given = count;
    *ours = table;
    return SUCCESS;
}
