#include "tensors.h"

#include <math.h>
#include <sys/mman.h>

enum { F32 = 1, U8, I8, U16, I16, I32, I64, BOOL = 9, F16, F64, U32, U64 };
enum { BLOCK = 1024 }; /* elements */
static const unsigned char ITEM_BYTES[] = {0, 4, 1, 1, 2, 2, 4, 8, 0, 1, 2, 8, 4, 8};

static const char *goldens;

void goldens_open(void) {
    int file = open(plan.goldens, O_RDONLY);
    if (file < 0) die("open the goldens");
    goldens = mmap(NULL, (size_t)lseek(file, 0, SEEK_END), PROT_READ, MAP_PRIVATE, file, 0);
    if (goldens == MAP_FAILED) die("map the goldens");
    close(file);
}

size_t goldens_largest(void) {
    int64_t largest = 0;
    for (const Sample *each = plan.samples; each < plan.samples + plan.sample_count; each++) {
        uint64_t size = tensors_size(goldens + each->golden_offset, each->golden_count, INT32_MAX);
        largest = most(largest, (int64_t)size);
    }
    return (size_t)largest;
}

uint64_t tensors_size(const char *tensors, int count, size_t capacity) {
    uint64_t size = 0;
    for (int i = 0; i < count; i++) {
        if (size + sizeof(Record) > capacity) return UINT64_MAX;
        const Record *record = (const Record *)(tensors + size);
        if (record->next > capacity || record->next % 64 || record->data % 64) return UINT64_MAX;
        if (record->data < sizeof(Record) || record->data > record->next) return UINT64_MAX;
        size += record->next;
    }
    return size;
}

static double half_value(uint16_t bits) {
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                  : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                 : ldexp(fraction, -24);
    return bits >> 15 ? -size : size;
}

static double error_at(uint32_t dtype, const void *got, const void *golden, size_t i) {
/* Equal infinities are no error; NaN gives NaN. */
#define ERROR(a, b)                                                                                \
    ((a) == (b) ? 0 : (a) > (b) ? (double)(a) - (double)(b) : (double)(b) - (double)(a))
#define AS(type) ERROR(((const type *)got)[i], ((const type *)golden)[i])
/* Doubles cannot tell large 64-bit integers apart. */
#define AS_WIDE(type) fmax(AS(type), ((const type *)got)[i] != ((const type *)golden)[i])
    switch (dtype) {
    case F32: return AS(float);
    case F64: return AS(double);
    case F16:
        return ERROR(half_value(((const uint16_t *)got)[i]),
                     half_value(((const uint16_t *)golden)[i]));
    case I8: return AS(int8_t);
    case U16: return AS(uint16_t);
    case I16: return AS(int16_t);
    case I32: return AS(int32_t);
    case U32: return AS(uint32_t);
    case I64: return AS_WIDE(int64_t);
    case U64: return AS_WIDE(uint64_t);
    default: return AS(uint8_t);
    }
}

static const void *data_of(const Record *record) { return (const char *)record + record->data; }

static const Record *after(const Record *record) {
    return (const Record *)((const char *)record + record->next);
}

/* The usual case, in a form that vectorises: as integers, magnitudes keep their order, NaN last. */
static float largest_error(const float *got, const float *golden, size_t count) {
    union {
        float value;
        int32_t bits;
    } error, largest = {0};
    for (size_t i = 0; i < count; i++) {
        error.value = fabsf(got[i] - golden[i]);
        largest.bits = error.bits > largest.bits ? error.bits : largest.bits;
    }
    return largest.value;
}

static bool each_within(const float *got, const float *golden, const float *allowed, size_t count) {
    int beyond = 0;
    for (size_t i = 0; i < count; i++) beyond |= fabsf(got[i] - golden[i]) > allowed[i];
    return !beyond;
}

static bool tensor_matches(const Record *got, const Record *golden, const Record *allowance,
                           double *max_error) {
    if (got->dtype != golden->dtype || got->rank != golden->rank) return false;
    size_t count = 1;
    for (uint32_t axis = 0; axis < golden->rank; axis++) {
        if (got->shape[axis] != golden->shape[axis]) return false;
        count *= (size_t)golden->shape[axis];
    }
    if (got->next - got->data < count * ITEM_BYTES[golden->dtype]) return false;
    const void *ours = data_of(got), *right = data_of(golden);
    const float *each = allowance->dtype == F32 ? (const float *)data_of(allowance) + 1 : NULL;
    double smallest = each ? each[-1] : *(const double *)data_of(allowance);
    bool match = true;
    /* Memory sets the speed, so a block's own allowances are read only if the least will not do. */
    for (size_t from = 0; from < count; from += BLOCK) {
        size_t size = (size_t)least(BLOCK, (int64_t)(count - from));
        if (golden->dtype == F32) {
            const float *a = (const float *)ours + from, *b = (const float *)right + from;
            float largest = largest_error(a, b, size);
            if (isfinite(largest)) {
                match &= largest <= smallest || (each && each_within(a, b, each + from, size));
                *max_error = fmax(*max_error, largest);
                continue;
            }
        }
        for (size_t i = from; i < from + size; i++) {
            double error = error_at(golden->dtype, ours, right, i);
            match &= isfinite(error) && error <= (each ? each[i] : smallest);
            if (isfinite(error)) *max_error = fmax(*max_error, error);
        }
    }
    return match;
}

bool tensors_match(const char *outputs, int count, const Sample *sample, double *max_error) {
    if (count != sample->golden_count) return false;
    const Record *got = (const Record *)outputs;
    const Record *golden = (const Record *)(goldens + sample->golden_offset), *allowance = golden;
    for (int i = 0; i < count; i++) allowance = after(allowance);
    bool match = true;
    for (int i = 0; i < count; i++) {
        match &= tensor_matches(got, golden, allowance, max_error);
        got = after(got), golden = after(golden), allowance = after(allowance);
    }
    return match;
}

int64_t tensors_save(const char *tensors, size_t size) {
    FILE *file = fopen("tensors", "a");
    if (!file || fseeko(file, 0, SEEK_END)) die("save outputs");
    int64_t offset = ftello(file);
    if (fwrite(tensors, 1, size, file) != size || fclose(file)) die("save outputs");
    return offset;
}
