/* A bare loop over ONNX Runtime, built on its own header: library_loop MODEL SECONDS DIMS...
 * Prints the median time of an inference, in milliseconds. */
#include <onnxruntime_c_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define MUST(call)                                                                                 \
    if (ort->call) return fputs(#call " failed\n", stderr), 1

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv) {
    const OrtApi *ort = OrtGetApiBase()->GetApi(ORT_API_VERSION);
    int64_t shape[8];
    size_t count = 1, runs = 0;
    for (int i = 3; i < argc; i++) count *= shape[i - 3] = atoi(argv[i]);
    float *data = malloc(count * sizeof *data);
    for (size_t i = 0; i < count; i++) data[i] = (float)rand() / RAND_MAX;

    OrtEnv *env;
    OrtSessionOptions *options;
    OrtSession *session;
    OrtMemoryInfo *memory;
    OrtAllocator *allocator;
    OrtValue *x;
    char *input, *output;
    MUST(CreateEnv(ORT_LOGGING_LEVEL_WARNING, "loop", &env));
    MUST(CreateSessionOptions(&options));
    MUST(SetIntraOpNumThreads(options, 1));
    MUST(CreateSession(env, argv[1], options, &session));
    MUST(GetAllocatorWithDefaultOptions(&allocator));
    MUST(SessionGetInputName(session, 0, allocator, &input));
    MUST(SessionGetOutputName(session, 0, allocator, &output));
    MUST(CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &memory));
    MUST(CreateTensorWithDataAsOrtValue(memory, data, count * sizeof *data, shape, argc - 3,
                                        ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &x));

    static double times[1 << 20];
    for (double end = now() + 1e3 * atof(argv[2]); now() < end && runs < 1 << 20; runs++) {
        OrtValue *y = NULL;
        double start = now();
        MUST(Run(session, NULL, (const char **)&input, (const OrtValue **)&x, 1,
                 (const char **)&output, 1, &y));
        ort->ReleaseValue(y);
        times[runs] = now() - start;
    }
    qsort(times, runs, sizeof *times, ascending);
    printf("%f\n", times[runs / 2]);
}
