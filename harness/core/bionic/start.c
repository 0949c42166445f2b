/* Where a program starts. The loader has run the constructors, and __libc_init does the rest. */
#include "bionic.h"

int main(int, char **);

__attribute__((used)) static void start(void *arguments) {
    static void *const no_destructors[6];
    __libc_init(arguments, NULL, main, no_destructors);
}

/* A frame pointer of zero ends the chain that a stack trace follows. */
__asm__(".text\n.globl _start\n.type _start, %function\n_start:\n"
#if defined(__x86_64__)
        "mov %rsp, %rdi\nxor %ebp, %ebp\nand $-16, %rsp\ncall start\n"
#elif defined(__aarch64__)
        "mov x0, sp\nmov x29, xzr\nmov x30, xzr\nb start\n"
#else
        "mov r0, sp\nmov lr, #0\nb start\n"
#endif
);
