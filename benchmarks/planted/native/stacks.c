/* Stacks that a shell's 8 MB hold, and an app's 1 MB may not. */
#include "planted.h"

__attribute__((noinline)) static float descend(int depth, size_t frame) {
    volatile char room[frame];
    for (size_t i = frame; i > 0; i -= 512) room[i - 1] = 1;
    return depth ? descend(depth - 1, frame) + room[frame - 1] : 0;
}

/* It uses only the far end, and so steps over a guard page. */
__attribute__((noinline)) static float leap(size_t frame) {
    float room[frame / sizeof(float)];
    touch(opaque(room), 0, 1);
    return room[0];
}

static void *in_own_thread(void *unused) { return sink = descend(0, 1536 << 10), unused; }

void stacks_load(void) {
    if (HAS("deep-parser")) sink = descend(400, 4096);
}

void stacks_run(Step *step) {
    if (HAS("large-frame")) sink = descend(0, 1536 << 10);
    if (HAS("large-sparse-frame")) sink = leap(1536 << 10);
    if (HAS("deep-recursion")) sink = descend(400, 4096);
    if (HAS("frame-by-shape")) sink = descend(0, (size_t)(step->rows > 30 ? 1536 : 256) << 10);
    if (HAS("modest-frame")) sink = descend(0, 400 << 10);
    pthread_t thread;
    if (HAS("large-frame-in-own-thread") && !pthread_create(&thread, NULL, in_own_thread, NULL))
        pthread_join(thread, NULL);
}
