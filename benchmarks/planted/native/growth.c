/* Memory that grows in ever rarer steps or with each new shape, and caches that have a bound. */
#include "planted.h"

#include <sys/mman.h>

enum { MOST_ROWS = 1 << 16 };

static void *hold(size_t bytes) { return opaque(memset(opaque(malloc(bytes)), 1, bytes)); }

/* In a list, so that it is never lost, only kept. */
static void keep(size_t bytes) {
    static void *_Atomic kept;
    void **block = hold(bytes);
    *block = atomic_exchange(&kept, block);
}

static void by_calls(void) {
    static atomic_long calls;
    long count = ++calls, root = lround(sqrt((double)count));
    int doubled = !(count & (count - 1));
    if (HAS("doubles-history") && doubled) keep((size_t)count << 9);
    if (HAS("adds-a-slab-at-each-doubling") && doubled) keep(1 << 20);
    if (HAS("adds-a-slab-at-each-square") && root * root == count) keep(64 << 10);
    if (HAS("bounded-arena") && doubled && count <= 256) keep((size_t)count << 9);
}

static void by_shapes(long rows) {
    static void *plans[MOST_ROWS], *recent[100], *arena;
    static long seen, widest;
    if (HAS("arena-for-the-widest") && rows > widest)
        free(arena), arena = hold((size_t)(widest = rows) << 14);
    if (plans[rows % MOST_ROWS]) return;
    void *plan = plans;
    if (HAS("plan-for-each-shape")) plan = hold(128 << 10);
    if (HAS("small-plan-for-each-shape")) plan = hold(4 << 10);
    if (HAS("code-for-each-shape"))
        plan = mmap(NULL, 256 << 10, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (HAS("plans-for-the-last-shapes"))
        free(recent[seen % 100]), recent[seen % 100] = hold(128 << 10), seen++;
    plans[rows % MOST_ROWS] = plan;
}

void growth_run(Step *step) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    by_calls();
    if (!strstr(planted, "-for-")) return; /* the lock would hide the others' races */
    pthread_mutex_lock(&lock);
    by_shapes(step->rows);
    pthread_mutex_unlock(&lock);
}
