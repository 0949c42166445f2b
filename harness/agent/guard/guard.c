/* An allocator under which a memory error stops the program at once, and says what it was.
 *
 * A block has pages of its own between two that may not be touched. It lies against one of them,
 * and the gap to the other is checked when it is freed. Freed pages stay forbidden for a while.
 *
 * HARNESS_GUARD says which page: "end", "start", or else mostly the end. Fresh memory is NaN as a
 * float; under "start" it is 3e38, since a maximum would drop a NaN.
 *
 * It is preloaded into a dynamic worker. With GUARD_LINKED it wraps a static worker's allocator,
 * and does nothing without that variable. analysis/detectors/memory.py reads its reports. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <link.h>
#endif

/* A block costs two of the 65,530 mappings that Linux allows. An interpreter's small blocks would
 * use them all, so those get a share at start-up, and another once the runtime is about to load. */
enum { MOST_BLOCKS = 26000, SMALL = 1024, SMALL_SHARE = 4000, BUCKETS = 1 << 15 };
enum { MOST_FREED = 1024, MOST_FREED_BYTES = 32 << 20, MOST_FILLED = 8 << 20 };

#ifdef GUARD_LINKED
#define OURS(name) __wrap_##name
#define PLAIN(name) __real_##name
void *__real_malloc(size_t), *__real_calloc(size_t, size_t), *__real_realloc(void *, size_t);
void __real_free(void *);
int __real_posix_memalign(void **, size_t, size_t);
size_t __real_malloc_usable_size(void *);
#else
#define OURS(name) name
#define PLAIN(name)                                                                                \
    ({                                                                                             \
        static __typeof__(name) *_Atomic next;                                                     \
        next ? next : (next = dlsym(RTLD_NEXT, #name));                                            \
    })
void *realloc(void *, size_t);
size_t malloc_usable_size(void *);
#endif

#define CALLER __builtin_return_address(0)

typedef struct Block {
    struct Block *next; /* in its bucket, or among the spare records */
    unsigned char *start, *pages;
    size_t size, span; /* the span is that of its pages, without the two around them */
    const void *made_in;
    int freed;
} Block;

static Block blocks[MOST_BLOCKS], *buckets[BUCKETS], *spare, *freed[MOST_FREED];
static size_t page, blocks_used, small_blocks, small_share = SMALL_SHARE, freed_bytes;
static unsigned first_freed, freed_count, chance;
static unsigned at_start = 1; /* blocks in four */
static unsigned char fresh = 0xff;
static int started;
static struct sigaction earlier;

/* ---- The lock. A forked child may find it held by a thread that the child does not have. ---- */

static pid_t locked; /* by this process */

static void lock(void) {
    for (pid_t self = getpid(); __atomic_exchange_n(&locked, self, __ATOMIC_ACQUIRE) == self;)
        sched_yield();
}

static void unlock(void) { __atomic_store_n(&locked, 0, __ATOMIC_RELEASE); }

/* ---- Reports ---- */

/* As {FILE+0xOFFSET SYMBOL}, for the host to look up. A static program is its only file. */
static void locate(char *text, size_t size, const void *code) {
#ifdef GUARD_LINKED
    extern const char __ehdr_start[];
    const char *file = "", *symbol = "", *base = __ehdr_start;
#else
    Dl_info found = {0};
    if (!dladdr(code, &found)) return (void)snprintf(text, size, "generated code");
    const char *file = found.dli_fname;
    const char *symbol = found.dli_sname ? found.dli_sname : "", *base = found.dli_fbase;
#endif
    snprintf(text, size, "{%.200s+0x%" PRIxPTR " %.200s}", file,
             (uintptr_t)code - (uintptr_t)base, symbol);
}

static void report(const char *what, const Block *block, const unsigned char *at, const char *when,
                   const void *code) {
    char line[1280], here[448], there[448];
    locate(here, sizeof here, code);
    locate(there, sizeof there, block->made_in);
    const unsigned char *end = block->start + block->size;
    const char *side = at < block->start ? "before" : at >= end ? "past the end of" : "into";
    ptrdiff_t distance = at >= end ? at - end : at - block->start;
    int length = snprintf(line, sizeof line,
                          "\nharness guard: %s %td bytes %s a %sblock of %zu bytes, %s %s; "
                          "it was allocated in %s\n",
                          what, distance < 0 ? -distance : distance, side,
                          block->freed ? "freed " : "", block->size, when, here, there);
    if (write(STDERR_FILENO, line, (size_t)length) < 0) return;
}

/* Generated code has no name, and memcpy's says little. Neither keeps a frame pointer, so the stack
 * is searched for the first address in another file's code. Android's tombstone does better. */
#if defined(__GLIBC__) && defined(__x86_64__) && !defined(GUARD_LINKED)
static int holds_code(struct dl_phdr_info *file, size_t size, void *address) {
    (void)size;
    for (const ElfW(Phdr) *it = file->dlpi_phdr; it < file->dlpi_phdr + file->dlpi_phnum; it++) {
        uintptr_t offset = (uintptr_t)address - file->dlpi_addr - it->p_vaddr;
        if (it->p_type == PT_LOAD && it->p_flags & PF_X && offset < it->p_memsz) return 1;
    }
    return 0;
}

static void report_caller(const mcontext_t *machine, const void *code) {
    Dl_info here = {0}, there;
    if (dladdr(code, &here) && !strstr(here.dli_fname, "/libc.so")) return;
    void **word = (void **)machine->gregs[REG_RSP];
    for (int left = 256; left; left--, word++) {
        if (!dl_iterate_phdr(holds_code, *word) || !dladdr(*word, &there)) continue;
        if (there.dli_fbase == here.dli_fbase) continue;
        char place[448];
        locate(place, sizeof place, (char *)*word - 1);
        dprintf(STDERR_FILENO, "harness guard: that code seems to be called from %s\n", place);
        return;
    }
}
#else
static void report_caller(const mcontext_t *machine, const void *code) { (void)machine, (void)code; }
#endif

static const char *access_of(const mcontext_t *machine, const void **code) {
#if defined(__x86_64__)
    *code = (const void *)machine->gregs[REG_RIP];
    return machine->gregs[REG_ERR] & 2 ? "a write" : "a read";
#elif defined(__aarch64__)
    *code = (const void *)machine->pc;
    /* Records of a tag and a size follow the registers. One may be the fault's syndrome. */
    const uint32_t *record = (const uint32_t *)machine->__reserved;
    for (; record[0] && record[1]; record += record[1] / sizeof *record)
        if (record[0] == 0x45535201) return record[2] & 1 << 6 ? "a write" : "a read";
    return "an access";
#elif defined(__arm__)
    *code = (const void *)machine->arm_pc;
    if (!machine->error_code) return "an access";
    return machine->error_code & 1 << 11 ? "a write" : "a read";
#else
    (void)machine, *code = NULL;
    return "an access";
#endif
}

/* On return the fault repeats, and goes to the handler that was there before. */
static void on_fault(int number, siginfo_t *info, void *context) {
    static int raised;
    /* Python's handler passes a fault on by raising it, with no address. It will come again. */
    if (info->si_code <= 0 && !raised++) return;
    const unsigned char *at = info->si_addr;
    for (const Block *each = blocks; info->si_code > 0 && each < blocks + blocks_used; each++) {
        if (!each->pages || at < each->pages - page || at >= each->pages + each->span + page)
            continue;
        const void *code;
        const mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;
        const char *what = access_of(machine, &code);
        report(what, each, at, "in", code);
        report_caller(machine, code);
        break;
    }
    sigaction(number, &earlier, NULL);
    if (info->si_code <= 0) raise(number);
}

static void check_gaps(const Block *block, const char *when, const void *code) {
    const unsigned char *at = block->start + block->size, *end = block->pages + block->span;
    while (at < end && *at == fresh) at++;
    if (at == end) {
        for (at = block->start; at > block->pages && at[-1] == fresh;) at--;
        if (at-- == block->pages) return;
    }
    report("a write", block, at, when, code);
    abort();
}

/* ---- Blocks ---- */

/* The agent knows a guarded process by this mapping, which no later program inherits. */
static void start(void) {
    char path[4096];
    const char *traces = getenv("HARNESS_TRACES"), *side = getenv("HARNESS_GUARD");
    page = (size_t)getpagesize(), chance = (unsigned)getpid();
    if (!traces) return;
    if (side && !strcmp(side, "end")) at_start = 0;
    if (side && !strcmp(side, "start")) at_start = 4, fresh = 0x7f;
    started = 1;
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaction(SIGSEGV, &action, &earlier);
    snprintf(path, sizeof path, "%s/guard", traces);
    int file = open(path, O_RDONLY | O_CREAT, 0644);
    if (file >= 0) mmap(NULL, page, PROT_NONE, MAP_PRIVATE, file, 0), close(file);
}

#ifdef GUARD_LINKED
__attribute__((constructor(101))) static void start_if_asked(void) {
    if (getenv("HARNESS_GUARD")) start();
}
static int is_on(void) { return started; }
#else
/* Only once it is called, since a program may have an allocator of its own. */
static int is_on(void) { return started || (start(), 1); }
#endif

/* The Python shell calls it before the first load. */
void harness_guard_arm(void) { small_share = small_blocks + SMALL_SHARE; }

static Block **link_to(const void *start) {
    Block **link = &buckets[(uintptr_t)start / page / 3 % BUCKETS];
    while (*link && (*link)->start != start) link = &(*link)->next;
    return link;
}

static Block *find(const void *start) {
    lock();
    Block *block = *link_to(start);
    unlock();
    return block;
}

/* NULL if it cannot be guarded. */
static void *guarded(size_t size, size_t alignment, int fill, const void *caller) {
    if (alignment > page || size > SIZE_MAX / 2 || (!spare && blocks_used == MOST_BLOCKS))
        return NULL;
    int error = errno;
    size_t padded = (size + alignment - 1) & -alignment, span = (padded + !size + page - 1) & -page;
    unsigned char *map = mmap(NULL, span + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (map == MAP_FAILED) return errno = error, NULL;
    unsigned char *pages = map + page, *start = NULL;
    if (!mprotect(pages, span, PROT_READ | PROT_WRITE)) {
        lock();
        Block *block = spare ? spare : blocks_used < MOST_BLOCKS ? &blocks[blocks_used++] : NULL;
        if (block) {
            spare = block == spare ? block->next : spare;
            chance = chance * 1664525 + 1013904223;
            start = chance >> 30 < at_start ? pages : pages + span - padded;
            *block = (Block){NULL, start, pages, size, span, caller, 0};
            *link_to(start) = block;
            small_blocks += size < SMALL;
            memset(pages, fresh, (size_t)(start - pages)); /* before an exit can check them */
            memset(start + size, fresh, (size_t)(pages + span - start) - size);
        }
        unlock();
    }
    if (!start) return munmap(map, span + 2 * page), errno = error, NULL;
    if (fill) memset(start, fresh, size < MOST_FILLED ? size : MOST_FILLED);
    return start;
}

static void *allocate(size_t size, int fill, const void *caller) {
    void *memory = NULL;
    if (size >= SMALL || small_blocks < small_share) memory = guarded(size, 16, fill, caller);
    if (!memory && (memory = PLAIN(malloc)(size))) memset(memory, fill ? fresh : 0, size);
    return memory;
}

/* The oldest, whose address may then be used again. The lock is held. */
static Block forget_one(void) {
    Block *block = freed[first_freed++ % MOST_FREED], was = *block;
    freed_count--, freed_bytes -= block->span;
    *link_to(block->start) = block->next;
    *block = (Block){.next = spare};
    spare = block;
    return was;
}

static void release(void *memory, const void *caller) {
    Block *block = find(memory);
    if (!block) return PLAIN(free)(memory);
    if (__atomic_exchange_n(&block->freed, 1, __ATOMIC_RELAXED))
        report("a second free", block, block->start, "in", caller), abort();
    Block live = *block;
    live.freed = 0;
    check_gaps(&live, "found when it was freed in", caller);
    int error = errno;
    lock(); /* so that an exit is not checking it */
    mmap(block->pages, block->span, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    small_blocks -= block->size < SMALL;
    while (freed_count == MOST_FREED || (freed_count > 4 && freed_bytes > MOST_FREED_BYTES)) {
        Block old = forget_one();
        munmap(old.pages - page, old.span + 2 * page);
    }
    freed[(first_freed + freed_count++) % MOST_FREED] = block;
    freed_bytes += block->span;
    unlock();
    errno = error;
}

/* For the blocks that are never freed. The Python shell calls it, as it runs no destructors. */
__attribute__((destructor)) void harness_guard_check(void) {
    if (!started) return;
    lock();
    for (const Block *each = blocks; each < blocks + blocks_used; each++)
        if (each->pages && !each->freed) check_gaps(each, "found at the exit, in", CALLER);
    unlock();
}

/* ---- The C library's functions ---- */

void *OURS(malloc)(size_t size) {
    return is_on() ? allocate(size, 1, CALLER) : PLAIN(malloc)(size);
}

void *OURS(calloc)(size_t count, size_t size) {
    if (!is_on()) return PLAIN(calloc)(count, size);
    if (size && count > SIZE_MAX / size) return errno = ENOMEM, NULL;
    return allocate(count * size, 0, CALLER);
}

void OURS(free)(void *memory) {
    if (memory) is_on() ? release(memory, CALLER) : PLAIN(free)(memory);
}

size_t OURS(malloc_usable_size)(void *memory) {
    const Block *block = memory && is_on() ? find(memory) : NULL;
    return block ? block->size : PLAIN(malloc_usable_size)(memory);
}

/* It always moves the block, so that a stale pointer shows. */
static void *move(void *memory, size_t size, const void *caller) {
    if (!is_on()) return PLAIN(realloc)(memory, size);
    void *moved = allocate(size, 1, caller);
    if (!moved || !memory) return moved;
    size_t held = OURS(malloc_usable_size)(memory);
    memcpy(moved, memory, held < size ? held : size);
    release(memory, caller);
    return moved;
}

void *OURS(realloc)(void *memory, size_t size) { return move(memory, size, CALLER); }

void *OURS(reallocarray)(void *memory, size_t count, size_t size) {
    if (size && count > SIZE_MAX / size) return errno = ENOMEM, NULL;
    return move(memory, count * size, CALLER);
}

static int align(void **memory, size_t alignment, size_t size, const void *caller) {
    if (!alignment || alignment & (alignment - 1)) return EINVAL;
    if (alignment < 16) alignment = 16;
    void *block = is_on() ? guarded(size, alignment, 1, caller) : NULL;
    return block ? (*memory = block, 0) : PLAIN(posix_memalign)(memory, alignment, size);
}

int OURS(posix_memalign)(void **memory, size_t alignment, size_t size) {
    return align(memory, alignment, size, CALLER);
}

static void *aligned(size_t alignment, size_t size, const void *caller) {
    void *memory = NULL;
    int error = align(&memory, alignment ? alignment : 1, size, caller);
    return error ? (errno = error, NULL) : memory;
}

void *OURS(memalign)(size_t alignment, size_t size) { return aligned(alignment, size, CALLER); }

void *OURS(aligned_alloc)(size_t alignment, size_t size) {
    return aligned(alignment, size, CALLER);
}

/* A library that is opened with RTLD_DEEPBIND, as TBB opens its own, would hand the guard's blocks
 * to glibc's free. It must be a tail call, since the loader searches where its caller says. */
#if defined(RTLD_DEEPBIND) && !defined(GUARD_LINKED)
void *dlopen(const char *path, int flags) {
    void *(*plain)(const char *, int) = PLAIN(dlopen);
    __attribute__((musttail)) return plain(path, flags & ~RTLD_DEEPBIND);
}
#endif
