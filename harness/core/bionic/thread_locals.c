/* Before Android 10 the loader knows no thread-local variables, so the compiler calls this. */
#include "bionic.h"

/* The compiler makes one for each variable. */
typedef struct {
    size_t size, alignment;
    _Atomic uintptr_t key; /* plus one, or zero until it is first used */
    const void *initial;   /* NULL for zeros */
} variable;

__attribute__((visibility("hidden"))) void *__emutls_get_address(variable *v) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (!v->key) {
        pthread_key_t made;
        pthread_mutex_lock(&lock);
        if (!v->key && !pthread_key_create(&made, free)) v->key = (uintptr_t)(unsigned)made + 1;
        pthread_mutex_unlock(&lock);
    }
    pthread_key_t key = (pthread_key_t)(v->key - 1);
    void *own = pthread_getspecific(key);
    if (own) return own;
    size_t alignment = v->alignment > sizeof own ? v->alignment : sizeof own;
    if (posix_memalign(&own, alignment, v->size) || pthread_setspecific(key, own)) abort();
    return v->initial ? memcpy(own, v->initial, v->size) : memset(own, 0, v->size);
}
