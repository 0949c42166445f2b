#include "secrets.h"

static const char *secret(int number) {
    const char *value = getenv(plan.secrets.at[number]);
    return value ? value : "";
}

void secrets_mask(char *text) {
    /* The longest first, since one may hold another. */
    for (size_t below = SIZE_MAX, length; below; below = length) {
        length = 0;
        for (int i = 0; i < plan.secrets.count; i++) {
            size_t own = strlen(secret(i));
            if (own < below && own > length) length = own;
        }
        for (int i = 0; length && i < plan.secrets.count; i++) {
            if (strlen(secret(i)) != length) continue;
            for (char *at = text; (at = strstr(at, secret(i))); at += length)
                memset(at, '*', length);
        }
    }
}

size_t secrets_begun(const char *text) {
    size_t size = strlen(text), longest = 0;
    for (int i = 0; i < plan.secrets.count; i++) {
        const char *value = secret(i);
        size_t length = (size_t)least((int64_t)strlen(value), (int64_t)size);
        while (length > longest && memcmp(text + size - length, value, length)) length--;
        if (length > longest) longest = length;
    }
    return longest;
}
