/* As much of Android's C library as the harness's own programs use, for Android 7 and later.
 *
 * Every standard header stands for this one. Layouts and numbers are bionic's, which differ from
 * glibc's and musl's, and between its own 32-bit and 64-bit forms. */
#pragma once

#include <limits.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/* The kernel's own numbers and structures, from the headers that come with zig. */
#include <asm/fcntl.h>
#include <asm/sigcontext.h>
#include <asm/siginfo.h>
#include <asm/unistd.h>
#include <linux/errno.h>
#include <linux/mman.h>

#ifdef __LP64__
#define BY_WIDTH(narrow, wide) wide
#else
#define BY_WIDTH(narrow, wide) narrow
#endif

typedef BY_WIDTH(int, long) ssize_t;
typedef long off_t, time_t;
typedef int pid_t, clockid_t;

/* ---- Numbers and text ---- */

#define errno (*__errno())
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define isfinite __builtin_isfinite
#define isnan __builtin_isnan
#define PRId32 __INT32_FMTd__
#define PRIu32 __UINT32_FMTu__
#define PRIx32 __UINT32_FMTx__
#define PRId64 __INT64_FMTd__
#define PRIu64 __UINT64_FMTu__
#define PRIx64 __UINT64_FMTx__
#define PRIxPTR __UINTPTR_FMTx__

/* ---- Files ---- */

typedef struct FILE FILE;
typedef struct DIR DIR;

#define _IOLBF 1
#define STDERR_FILENO 2
#define AT_FDCWD (-100)
#define AT_SYMLINK_FOLLOW 0x400
#define MAP_FAILED ((void *)-1)
#define S_ISDIR(mode) (((mode) & 0170000) == 0040000)
#define S_ISREG(mode) (((mode) & 0170000) == 0100000)
#define RTLD_LOCAL 0
#define RTLD_LAZY 1
#define RTLD_NOW BY_WIDTH(0, 2)
#define RTLD_NEXT ((void *)BY_WIDTH(0xfffffffe, -1L))

typedef struct {
    const char *dli_fname;
    void *dli_fbase;
    const char *dli_sname;
    void *dli_saddr;
} Dl_info;

struct timespec {
    time_t tv_sec;
    long tv_nsec;
};

struct stat {
#if defined(__x86_64__)
    uint64_t st_dev, st_ino, st_nlink;
    uint32_t st_mode, st_uid, st_gid;
    uint64_t st_rdev;
    int64_t st_size, st_blksize, st_blocks;
    struct timespec st_atim, st_mtim, st_ctim;
    long unused[3];
#elif defined(__aarch64__)
    uint64_t st_dev, st_ino;
    uint32_t st_mode, st_nlink, st_uid, st_gid;
    uint64_t st_rdev, gap;
    int64_t st_size;
    int32_t st_blksize;
    int64_t st_blocks;
    struct timespec st_atim, st_mtim, st_ctim;
    long unused;
#else
    uint64_t st_dev, short_inode;
    uint32_t st_mode, st_nlink, st_uid, st_gid;
    uint64_t st_rdev, gap;
    int64_t st_size;
    uint32_t st_blksize;
    uint64_t st_blocks;
    struct timespec st_atim, st_mtim, st_ctim;
    uint64_t st_ino;
#endif
};

struct dirent {
    uint64_t d_ino;
    int64_t d_off;
    unsigned short d_reclen;
    unsigned char d_type;
    char d_name[256];
};

/* ---- The process ---- */

#define CLOCK_MONOTONIC 1
#define AT_HWCAP 16
#define SYS_gettid __NR_gettid
#define RLIM_INFINITY (~0ul)

enum { RLIMIT_FSIZE = 1, RLIMIT_DATA = 2, RLIMIT_NOFILE = 7, RLIMIT_AS = 9 };
typedef unsigned long rlim_t;

struct rlimit {
    rlim_t rlim_cur, rlim_max;
};

typedef long jmp_buf[64]; /* ARMv7's, which is the largest */

/* ---- Threads ---- */

typedef long pthread_t;
typedef int pthread_key_t, pthread_once_t;
typedef struct {
    long opaque[BY_WIDTH(6, 7)];
} pthread_attr_t;
typedef struct {
    int32_t opaque[BY_WIDTH(1, 10)];
} pthread_mutex_t;
typedef struct {
    int32_t opaque[BY_WIDTH(1, 12)];
} pthread_cond_t;
typedef struct {
    unsigned char bits[BY_WIDTH(4, 128)] __attribute__((aligned(sizeof(long))));
} cpu_set_t;

#define PTHREAD_ONCE_INIT 0
#define PTHREAD_MUTEX_INITIALIZER {{0}}
#define CPU_COUNT(set) __sched_cpucount(sizeof(cpu_set_t), set)
#define CPU_ISSET(cpu, set) ((size_t)(cpu) / 8 < sizeof *(set) && (set)->bits[(cpu) / 8] >> (cpu) % 8 & 1)
#define CPU_SET(cpu, set) ((set)->bits[(cpu) / 8] |= 1 << (cpu) % 8)

/* ---- Signals ---- */

enum { SIGILL = 4, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGKILL, SIGSEGV = 11, NSIG = 65 };
enum { SA_SIGINFO = 4, SA_ONSTACK = 0x08000000 };
typedef unsigned long sigset_t;

typedef struct {
    void *ss_sp;
    int ss_flags;
    size_t ss_size;
} stack_t;

struct sigaction {
#ifdef __LP64__
    int sa_flags;
#endif
    void (*sa_sigaction)(int, siginfo_t *, void *);
    sigset_t sa_mask;
#ifndef __LP64__
    int sa_flags;
#endif
    void (*sa_restorer)(void);
};

#ifdef __x86_64__
enum { REG_RBP = 10, REG_RSP = 15, REG_RIP, REG_ERR = 19 };
typedef struct {
    long gregs[23];
} mcontext_t;
#else
typedef struct sigcontext mcontext_t;
#endif

/* Only as far as the registers: the kernel makes it, and a handler reads it. */
typedef struct {
    unsigned long uc_flags;
    void *uc_link;
    stack_t uc_stack;
#ifdef __aarch64__
    char mask[128];
#endif
    mcontext_t uc_mcontext;
} ucontext_t;

#include "libc.h"
#include "libdl.h"
#include "libm.h"
