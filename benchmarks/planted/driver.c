/* Ordinary load for the planted runtime, with no harness: what valgrind and the sanitizers watch.
 * Four threads load, run noise in seven shapes, and unload, again and again for argv[1] seconds. */
#include "native/planted.h"

#include "harness_worker.h"

static const long ROWS[] = {24, 13, 37, 7, 19, 29, 49};
static double until;

size_t harness_bytes(const harness_tensor *tensor) {
    return (size_t)tensor->shape[1] * WIDTH * sizeof(float);
}

/* A branch on each element, which is when valgrind reports an unset one. */
void harness_output(harness_call *call, const harness_tensor *tensor) {
    (void)call;
    const float *y = tensor->data;
    for (size_t i = 0; i < harness_bytes(tensor) / sizeof *y; i++)
        if (y[i] > 2) puts("out of range");
}

static void *lane(void *number) {
    unsigned seed = (unsigned)(size_t)number;
    do {
        void *predictor = harness_load(NULL, NULL, NULL);
        for (int call = 0; call < 14; call++) {
            harness_tensor input = {"x", HARNESS_FLOAT32, 3, {1, ROWS[call % 7], WIDTH}, NULL};
            float *x = malloc(harness_bytes(&input));
            for (size_t i = 0; i < harness_bytes(&input) / sizeof *x; i++)
                x[i] = (float)(rand_r(&seed) % 2001 - 1000) / 500;
            input.data = x;
            harness_run(NULL, predictor, &input, 1);
            free(x);
        }
        harness_unload(NULL, predictor);
    } while (seconds() < until);
    return NULL;
}

int main(int count, char **arguments) {
    pthread_t threads[4];
    until = seconds() + (count > 1 ? atof(arguments[1]) : 0);
    for (size_t i = 0; i < 4; i++) pthread_create(&threads[i], NULL, lane, (void *)i);
    for (size_t i = 0; i < 4; i++) pthread_join(threads[i], NULL);
    return 0;
}
