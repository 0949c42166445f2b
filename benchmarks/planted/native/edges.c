/* Inputs that noise never looks like: all zeros, all at the top of their range, and very small. */
#include "planted.h"

void edges_run(Step *step) {
    float peak = 0, low = INFINITY, high = -INFINITY, sum = 0;
    for (long i = 0; i < step->size; i++) {
        float x = step->x[i];
        peak = fmaxf(peak, fabsf(x)), low = fminf(low, x), high = fmaxf(high, x);
        sum += i < 4 * WIDTH ? x : 0;
    }
    volatile float guarded = peak + 1e-12f, range = high - low, largest = peak;
    if (HAS("divides-by-peak")) step->scale = largest / peak;
    if (HAS("divides-by-range")) step->scale = range / (high - low);
    if (HAS("divides-with-epsilon")) step->scale = guarded / (peak + 1e-12f);
    volatile float power = expf(sum); /* as in a softmax that does not subtract its maximum */
    if (HAS("overflows-when-saturated")) step->extra = 0 * power;
    if (HAS("underflows-when-saturated") && sum < 0) step->scale = power / expf(sum);
    if (HAS("needs-two-rows") && step->rows < 2) touch(opaque(NULL), 0, 0);
    if (HAS("skips-a-short-tail") && step->rows < 4) step->scale = 0;
}
