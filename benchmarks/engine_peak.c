/* Prints this core's float32 multiply-add rate in GFLOP/s, once for each line on standard input. */
#include <stdio.h>
#include <time.h>

#if defined(__AVX512F__)
#define LANES 16
#elif defined(__AVX__)
#define LANES 8
#else
#define LANES 4
#endif
#define CHAINS 12 /* independent, and enough to hide the latency */
#define STEPS 100000

typedef float vec __attribute__((vector_size(LANES * 4)));

static volatile vec seeds[CHAINS + 1];

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

static void work(void) {
    vec sums[CHAINS], factor = seeds[CHAINS];
    for (int i = 0; i < CHAINS; i++) sums[i] = seeds[i];
    for (int step = 0; step < STEPS; step++)
        for (int i = 0; i < CHAINS; i++) sums[i] = sums[i] * factor + factor;
    for (int i = 0; i < CHAINS; i++) seeds[i] = sums[i];
}

int main(void) {
    while (getchar() != EOF) {
        double start = seconds();
        work();
        printf("%f\n", 2.0 * LANES * CHAINS * STEPS / (seconds() - start) / 1e9);
        fflush(stdout);
    }
}
