/* Opens the library that its argument names, and prints what that answers. */
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **words) {
    void *library = count == 2 ? dlopen(words[1], RTLD_NOW) : NULL;
    int (*answer)(void) = library ? dlsym(library, "answer") : NULL;
    if (answer) return printf("%d\n", answer()) < 0;
    fprintf(stderr, "%s\n", dlerror());
    return 1;
}
