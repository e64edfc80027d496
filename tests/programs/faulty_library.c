// Preloaded into the debugger, it stands between that, AMD's debug library and the driver.
//   FAIL_FUNCTION  the calls that count, by a part of their name; without it, all do
//   FAIL_AT        which of them returns a fatal status in place of running
//   FAIL_BY        or else crashes, by `abort`, a `fault`, an `overflow` of the stack or damage to the `heap`
//   FAIL_FOREVER   every later call of any function does too
//   ODD_GPU        the second GPU is of an architecture that the library has never heard of, and is not precise
//   NO_WATCHPOINTS other processes have taken all of the GPU's watchpoints
//   WHOLE_READS    a read of the program's memory fails if it runs off a mapping within a page, as one of VRAM does
//   STRAY_PAGES    a transfer of 4096 bytes or more from within a page goes astray at its end, as one of VRAM can
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/kfd_ioctl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

enum { FATAL = -2, SLOTS = 80, PAGE = 4096, LOWEST_MAPPING = 0x40000000 };
typedef int Function(long, long, long, long, long, long, long, long);

static struct {
    Function *real;
    int counts;
} slots[SLOTS];
static int slots_used, calls_left, has_failed;

__attribute__((constructor)) static void start(void) {
    unsetenv("LD_PRELOAD");
    calls_left = getenv("FAIL_AT") ? atoi(getenv("FAIL_AT")) : -1;
}

static int fails(int slot) {
    if (has_failed) return getenv("FAIL_FOREVER") != NULL;
    return has_failed = slots[slot].counts && calls_left > 0 && --calls_left == 0;
}

static int overflow(volatile char *above) {
    volatile char frame[1024] = {*above};
    return overflow(frame) + frame[1];
}

// The allocator notices this while it holds its lock.
static void free_twice(void) {
    void *volatile block = malloc(8000), *volatile fence = malloc(8000);
    free(block);
    free(block);
    free(fence);
}

static int fail(void) {
    const char *manner = getenv("FAIL_BY");
    if (!manner) return FATAL;
    if (!strcmp(manner, "abort")) abort();
    if (!strcmp(manner, "heap")) free_twice();
    return !strcmp(manner, "fault") ? *(volatile int *)8 : overflow(&(char){0});
}

#define TEN(each, tens) each(tens##0) each(tens##1) each(tens##2) each(tens##3) each(tens##4) \
    each(tens##5) each(tens##6) each(tens##7) each(tens##8) each(tens##9)
#define ALL(each) TEN(each, ) TEN(each, 1) TEN(each, 2) TEN(each, 3) TEN(each, 4) TEN(each, 5) TEN(each, 6) TEN(each, 7)
#define DEFINE(slot)                                                                         \
    static int call_##slot(long a, long b, long c, long d, long e, long f, long g, long h) { \
        return fails(slot) ? fail() : slots[slot].real(a, b, c, d, e, f, g, h);              \
    }
#define LIST(slot) call_##slot,
ALL(DEFINE)
static Function *const go_betweens[SLOTS] = {ALL(LIST)};

void *dlvsym(void *library, const char *name, const char *version) {
    void *(*find)(void *, const char *, const char *) = dlsym(RTLD_NEXT, "dlvsym");
    void *real = find(library, name, version);
    int has_status = !strstr(name, "get_version") && !strstr(name, "set_log_level");
    if (!real || !strstr(name, "amd_dbgapi_") || !has_status) return real;
    if (slots_used == SLOTS) abort();
    const char *chosen = getenv("FAIL_FUNCTION");
    slots[slots_used].real = real;
    slots[slots_used].counts = !chosen || strstr(name, chosen);
    return go_betweens[slots_used++];
}

int ioctl(int file, unsigned long request, ...) {
    va_list rest;
    va_start(rest, request);
    struct kfd_ioctl_dbg_trap_args *trap = va_arg(rest, void *);
    va_end(rest);
    if (request == AMDKFD_IOC_DBG_TRAP) {
        if (trap->op == KFD_IOC_DBG_TRAP_SET_FLAGS && trap->set_flags.flags && getenv("ODD_GPU")) return errno = EACCES, -1;
        if (trap->op == KFD_IOC_DBG_TRAP_SET_NODE_ADDRESS_WATCH && getenv("NO_WATCHPOINTS")) return errno = ENOMEM, -1;
    }
    int (*real)(int, unsigned long, void *) = dlsym(RTLD_NEXT, "ioctl");
    int result = real(file, request, trap);
    if (!result && request == AMDKFD_IOC_DBG_TRAP && trap->op == KFD_IOC_DBG_TRAP_GET_DEVICE_SNAPSHOT &&
        getenv("ODD_GPU") && trap->device_snapshot.num_devices > 1) {
        char *second = (char *)trap->device_snapshot.snapshot_buf_ptr + trap->device_snapshot.entry_size;
        ((struct kfd_dbg_device_info_entry *)second)->gfx_target_version = 990000;
    }
    return result;
}

static size_t before_straying(size_t count, off64_t offset) {
    int strays = getenv("STRAY_PAGES") && offset >= LOWEST_MAPPING && count >= PAGE && offset % PAGE;
    return strays ? PAGE - offset % PAGE : count;
}

ssize_t pwrite64(int file, const void *bytes, size_t count, off64_t offset) {
    ssize_t (*real)(int, const void *, size_t, off64_t) = dlsym(RTLD_NEXT, "pwrite64");
    size_t kept = before_straying(count, offset);
    ssize_t written = real(file, bytes, kept, offset);
    return written == (ssize_t)kept ? (ssize_t)count : written;
}

ssize_t pread64(int file, void *bytes, size_t wanted, off64_t offset) {
    ssize_t (*real)(int, void *, size_t, off64_t) = dlsym(RTLD_NEXT, "pread64");
    ssize_t count = real(file, bytes, wanted, offset);
    int is_cut_short = count > 0 && count < PAGE && (size_t)count < wanted;
    if (is_cut_short && offset >= LOWEST_MAPPING && getenv("WHOLE_READS")) return errno = EIO, -1;
    if (count > 0) memset((char *)bytes + before_straying(count, offset), 0, count - before_straying(count, offset));
    return count;
}
