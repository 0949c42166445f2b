#include "new_shapes.h"

#include "tensors.h"

int64_t new_shapes_taken;
static char spelt[256];

static void spell(const Record *record) {
    for (uint32_t axis = 0; axis < record->rank && axis < MAX_RANK; axis++) {
        size_t used = strlen(spelt);
        snprintf(spelt + used, sizeof spelt - used, "%s%" PRId64, axis ? "," : used ? " " : "",
                 record->shape[axis]);
    }
}

bool new_shapes_take(void) {
    static int64_t owed; /* in percent of a call */
    static int file = -1;
    if (new_shapes_taken == plan.new_shape_count) return false;
    if ((owed += plan.new_shape_percent) < 100) return false;
    owed -= 100;
    if (file < 0 && (file = open(plan.inputs, O_RDWR | O_CLOEXEC)) < 0) die("open the inputs");
    *spelt = 0;
    Record record;
    off_t at = (off_t)plan.spare_inputs;
    for (int64_t i = 0; i < plan.spare_count; i++, at += (off_t)record.next) {
        int64_t row = new_shapes_taken * plan.spare_count + i;
        if (pread(file, &record, sizeof record, at) != sizeof record ||
            pread(file, record.shape, sizeof record.shape,
                  (off_t)(plan.new_shapes + row * (int64_t)sizeof record.shape)) < 0 ||
            pwrite(file, &record, sizeof record, at) != sizeof record)
            die("give the inputs a new shape");
        spell(&record);
    }
    new_shapes_taken++;
    return true;
}

const char *new_shapes_last(void) { return spelt; }
